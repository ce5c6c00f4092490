cmake_minimum_required(VERSION 3.25)
project(squadbus VERSION 0.1.0 LANGUAGES C)

include(GNUInstallDirs)
include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)

option(SQUADBUS_TESTS "Build the unit tests and the simulation" OFF)

add_subdirectory(base)
add_subdirectory(schemas)
add_subdirectory(broker)
add_subdirectory(client)
add_subdirectory(worker-shim)
add_subdirectory(lead)
add_subdirectory(deploy)

if(SQUADBUS_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()

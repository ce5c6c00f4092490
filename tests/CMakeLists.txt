pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_library(stage STATIC rules/stage.c)
target_link_libraries(stage PUBLIC rules)

# Each file is a program of its own. The linker takes from the libraries only what it uses.
get_property(libraries GLOBAL PROPERTY SQUADBUS_LIBRARIES)
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c rules/test_*.c)
foreach(source ${unit_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE stage ${libraries} PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND ${name})
endforeach()

include(sim/targets.cmake)

add_subdirectory(fuzz)

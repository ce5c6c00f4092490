set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

option(SQUADBUS_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes)
add_compile_definitions(
    _GNU_SOURCE
    GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74
    GLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74
    SQUADBUS_VERSION="${PROJECT_VERSION}")
add_link_options(-Wl,--as-needed)
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)

if(SQUADBUS_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
endif()

# A static library of every C file in the named folders, except main.c.
function(squadbus_library name)
    add_library(${name} STATIC)
    foreach(folder ${ARGN})
        file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
        list(FILTER sources EXCLUDE REGEX "/main\\.c$")
        target_sources(${name} PRIVATE ${sources})
    endforeach()
    set_property(GLOBAL APPEND PROPERTY SQUADBUS_LIBRARIES ${name})
endfunction()

# An installed program: main.c and one library.
function(squadbus_program name library)
    add_executable(${name} main.c)
    target_link_libraries(${name} PRIVATE ${library})
    install(TARGETS ${name} DESTINATION bin)
endfunction()

# Folders of a program's built-in data. The build tree is laid out like an install prefix, so that
# data_path() finds them in both.
function(squadbus_data program)
    foreach(folder ${ARGN})
        get_filename_component(name ${folder} NAME)
        set(copy ${PROJECT_BINARY_DIR}/share/squadbus/${name})
        add_custom_target(data_${name}
            COMMAND ${CMAKE_COMMAND} -E rm -rf ${copy}
            COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${copy}
            COMMENT "Copying the built-in ${name}")
        add_dependencies(${program} data_${name})
        install(DIRECTORY ${folder} DESTINATION share/squadbus USE_SOURCE_PERMISSIONS)
    endforeach()
endfunction()

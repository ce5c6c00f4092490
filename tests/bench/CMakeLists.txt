pkg_check_modules(HIREDIS REQUIRED IMPORTED_TARGET hiredis)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

file(GLOB sources CONFIGURE_DEPENDS load/*.c)
add_executable(load ${sources})
target_link_libraries(load PRIVATE schemas PkgConfig::HIREDIS)

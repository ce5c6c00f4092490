file(GLOB simulation CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_executable(sim ${simulation})
target_link_libraries(sim PRIVATE rules shim)
add_test(NAME sim COMMAND sim)

squadbus_library(leading . commands blueprint view report run tools)
target_link_libraries(leading PUBLIC client)
squadbus_program(lead leading)

# The build tree is laid out like an install prefix, so that data_path() finds the data in both.
set(share ${PROJECT_BINARY_DIR}/share)
add_custom_target(lead_data
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${share}/squadbus
    COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/data ${share}/squadbus
    COMMENT "Copying the built-in data")
add_dependencies(lead lead_data)
install(DIRECTORY data/ DESTINATION share/squadbus)

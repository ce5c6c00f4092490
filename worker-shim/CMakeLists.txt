squadbus_library(shim . host worker agents sandbox enclosure steps)
target_link_libraries(shim PUBLIC client)
squadbus_program(worker-shim shim)
squadbus_data(worker-shim prompts data/container)

squadbus_library(shim . host worker code agents sandbox exec proxy steps)
target_link_libraries(shim PUBLIC client git)
squadbus_program(worker-shim shim)
squadbus_data(worker-shim prompts data/caches data/container data/git data/proxy data/sandbox)

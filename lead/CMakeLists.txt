squadbus_library(leading . commands blueprint view report roles run tools)
target_link_libraries(leading PUBLIC client)
squadbus_program(lead leading)
squadbus_data(lead data/blueprints data/probes data/roles)

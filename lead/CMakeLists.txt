squadbus_library(leading . commands blueprint view report roles run setup tools)
target_link_libraries(leading PUBLIC client)
squadbus_program(lead leading)
squadbus_data(lead data/blueprints data/leading data/probes data/roles)

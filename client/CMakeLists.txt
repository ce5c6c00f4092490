squadbus_library(client . model tools)
target_link_libraries(client PUBLIC schemas)

squadbus_library(client . tools)
target_link_libraries(client PUBLIC schemas)

squadbus_library(git .)
target_link_libraries(git PUBLIC base)

squadbus_library(base .)
target_link_libraries(base PUBLIC PkgConfig::GLIB PkgConfig::ZMQ)

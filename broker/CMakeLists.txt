squadbus_library(store store)
target_link_libraries(store PUBLIC schemas PRIVATE PkgConfig::LMDB PkgConfig::ZLIB)

squadbus_library(rules rules)
target_link_libraries(rules PUBLIC store)

squadbus_library(server server)
target_link_libraries(server PUBLIC rules PkgConfig::CZMQ)

squadbus_library(backup backup)
target_link_libraries(backup PUBLIC server PRIVATE PkgConfig::ZLIB)

squadbus_program(squadbus-broker server)
target_link_libraries(squadbus-broker PRIVATE backup)

squadbus_library(store store)
target_link_libraries(store PUBLIC schemas PRIVATE PkgConfig::LMDB PkgConfig::ZLIB)

# libpq is loaded only when a database is named, so it is not linked.
squadbus_library(database database)
target_link_libraries(database PUBLIC store PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(database SYSTEM PRIVATE ${LIBPQ_INCLUDE_DIRS})

# The rules, from the bottom up. A library reaches those after it only through rules/core/hooks.h.
squadbus_library(rules_core rules/core)
target_link_libraries(rules_core PUBLIC store)
# These three call each other, so they are one library.
squadbus_library(rules_subjects rules/tasks rules/members rules/mail)
target_link_libraries(rules_subjects PUBLIC rules_core)
squadbus_library(rules_access rules/access)
target_link_libraries(rules_access PUBLIC rules_subjects)
foreach(folder teams workers)
    squadbus_library(rules_${folder} rules/${folder})
    target_link_libraries(rules_${folder} PUBLIC rules_access)
endforeach()
foreach(feature sessions audit code backlog)
    squadbus_library(rules_${feature} rules/${feature})
    target_link_libraries(rules_${feature} PUBLIC rules_teams)
endforeach()
squadbus_library(rules rules)
target_link_libraries(rules PUBLIC rules_sessions rules_audit rules_code rules_backlog rules_workers)

squadbus_library(server server)
target_link_libraries(server PUBLIC rules database PkgConfig::CZMQ)

squadbus_library(backup backup)
target_link_libraries(backup PUBLIC server PRIVATE PkgConfig::ZLIB)

squadbus_program(squadbus-broker server)
target_link_libraries(squadbus-broker PRIVATE backup)
squadbus_data(squadbus-broker database/data/database)

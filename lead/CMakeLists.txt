# Each layer is a library, and uses only those that it links. .ci/includes.py checks the same order.
squadbus_library(lead_core core)
target_link_libraries(lead_core PUBLIC client)
squadbus_library(lead_forge forge)
target_link_libraries(lead_forge PUBLIC lead_core git)
squadbus_library(lead_compose compose compose/blueprint compose/choose compose/project compose/roles)
target_link_libraries(lead_compose PUBLIC lead_forge)
squadbus_library(lead_plans plans)
target_link_libraries(lead_plans PUBLIC lead_compose PkgConfig::CMARK)
squadbus_library(lead_ops ops ops/backlog ops/code ops/setup ops/ssh)
target_link_libraries(lead_ops PUBLIC lead_plans)
squadbus_library(lead_render render render/report)
target_link_libraries(lead_render PUBLIC lead_ops)
squadbus_library(lead_console console)
target_link_libraries(lead_console PUBLIC lead_render PkgConfig::CURSES)
squadbus_library(lead_panes panes)
target_link_libraries(lead_panes PUBLIC lead_console)
squadbus_library(lead_mcp mcp)
target_link_libraries(lead_mcp PUBLIC lead_render)
squadbus_library(lead_web web)
target_link_libraries(lead_web PUBLIC lead_mcp PkgConfig::HTTPD)
squadbus_library(lead_cli cli cli/commands)
target_link_libraries(lead_cli PUBLIC lead_web lead_panes)

squadbus_program(lead lead_cli)
add_executable(squadbus-web web/main.c)
target_link_libraries(squadbus-web PRIVATE lead_web)
install(TARGETS squadbus-web DESTINATION bin)
add_dependencies(lead squadbus-web)
file(GLOB data_folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} data/*)
squadbus_data(lead ${data_folders} ../examples)

# The programs describe themselves, so the manual pages are made from the built ones.
set(manual ${PROJECT_BINARY_DIR}/share/man/man1)
add_custom_command(OUTPUT ${manual}/lead.1
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/manual/manual.py
            $<TARGET_FILE_DIR:lead> ${manual}
    DEPENDS lead worker-shim squadbus-broker manual/manual.py manual/lead.1.in
    COMMENT "Writing the manual pages")
add_custom_target(manual ALL DEPENDS ${manual}/lead.1)
install(DIRECTORY ${manual} DESTINATION ${CMAKE_INSTALL_MANDIR} OPTIONAL)
install(FILES data/completion/lead.bash
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME lead)
install(FILES data/completion/lead.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _lead)

squadbus_library(leading cli cli/commands mcp panes console render render/report ops ops/code plans
    compose compose/blueprint compose/choose compose/project compose/roles forge core)
target_link_libraries(leading PUBLIC client git PkgConfig::CURSES PkgConfig::CMARK)
squadbus_program(lead leading)
file(GLOB data_folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} data/*)
squadbus_data(lead ${data_folders})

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

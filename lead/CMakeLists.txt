squadbus_library(leading
    . blueprint code commands console display launch plans reference report roles run session setup tools view)
target_link_libraries(leading PUBLIC client PkgConfig::CURSES PkgConfig::CMARK)
squadbus_program(lead leading)
file(GLOB data_folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} data/*)
squadbus_data(lead ${data_folders})

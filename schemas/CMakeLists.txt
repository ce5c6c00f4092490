file(GLOB declarations CONFIGURE_DEPENDS *.toml)
set(generated ${PROJECT_BINARY_DIR}/generated/schemas)
add_custom_command(
    OUTPUT ${generated}/types.h ${generated}/types.c ${generated}/protocol.md
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/generate.py ${generated} ${declarations}
    DEPENDS generate.py protocol.md.in ${declarations}
    COMMENT "Generating types from the schemas")

squadbus_library(schemas . codec)
target_sources(schemas PRIVATE ${generated}/types.c)
target_link_libraries(schemas PUBLIC base PkgConfig::JANSSON PRIVATE PkgConfig::MSGPACK PkgConfig::YAML)
install(FILES ${generated}/protocol.md DESTINATION ${CMAKE_INSTALL_DOCDIR})

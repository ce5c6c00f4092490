find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
find_package(PkgConfig REQUIRED)

pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.74)
pkg_check_modules(ZMQ REQUIRED IMPORTED_TARGET libzmq)
# Only the broker links CZMQ, which would make every short-lived client start later.
pkg_check_modules(CZMQ REQUIRED IMPORTED_TARGET libczmq>=4.2)
pkg_check_modules(LMDB REQUIRED IMPORTED_TARGET lmdb)
pkg_check_modules(LIBPQ REQUIRED libpq)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_search_module(MSGPACK REQUIRED IMPORTED_TARGET msgpack-c msgpack)
pkg_check_modules(CURSES REQUIRED IMPORTED_TARGET ncursesw)
# Only squadbus-web calls it, so the linker leaves it out of lead.
pkg_check_modules(HTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.74)
pkg_check_modules(CMARK REQUIRED IMPORTED_TARGET libcmark-gfm)
# Its extensions are a library with no pkg-config file.
find_library(CMARK_EXTENSIONS cmark-gfm-extensions HINTS ${CMARK_LIBRARY_DIRS} REQUIRED)
set_property(TARGET PkgConfig::CMARK PROPERTY INTERFACE_LINK_LIBRARIES ${CMARK_EXTENSIONS} ${CMARK_LINK_LIBRARIES})

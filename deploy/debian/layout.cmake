# Moves what Debian looks for in other places than `cmake --install` uses.
set(usr ${CPACK_TEMPORARY_DIRECTORY}/usr)
file(RENAME ${usr}/share/zsh/site-functions ${usr}/share/zsh/vendor-completions)
file(RENAME ${usr}/share/doc/squadbus/LICENSE ${usr}/share/doc/squadbus/copyright)
file(RENAME ${usr}/share/doc/squadbus/CHANGELOG.md ${usr}/share/doc/squadbus/changelog)
file(GLOB pages ${usr}/share/man/man1/*.1)
execute_process(COMMAND gzip -9n ${pages} ${usr}/share/doc/squadbus/changelog COMMAND_ERROR_IS_FATAL ANY)
# Whatever the umask of the checkout was.
execute_process(COMMAND chmod -R u+w,go+rX,go-w ${usr} COMMAND_ERROR_IS_FATAL ANY)

# The units name the programs by their paths, and the prefix is known only when they are installed.
foreach(path system/squadbus-broker system/squadbus-host system/squadbus-audit user/squadbus-backlog@)
    get_filename_component(name ${path} NAME)
    install(CODE "
        set(bin \"\${CMAKE_INSTALL_PREFIX}/bin\")
        set(unit \"\${CMAKE_INSTALL_PREFIX}/lib/systemd/${path}.service\")
        message(STATUS \"Installing: \$ENV{DESTDIR}\${unit}\")
        configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/systemd/${name}.service.in\"
                       \"\$ENV{DESTDIR}\${unit}\" @ONLY)
        list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"\${unit}\")")
endforeach()
install(FILES systemd/squadbus-audit.timer DESTINATION lib/systemd/system)
install(FILES systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME squadbus.conf)
install(DIRECTORY apparmor kubernetes kubernetes-failover DESTINATION share/squadbus)
install(DIRECTORY ../docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ../CHANGELOG.md ../LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})

# shellcheck shell=sh
# Lists the files that git neither tracks nor ignores: after an empty record, those that Git LFS would take.
others() { command git -c core.fsmonitor=false ls-files -z --others --exclude-standard -- "$@"; }
others . ':(exclude,attr:filter=lfs)'
printf '\0'
others ':(attr:filter=lfs)'

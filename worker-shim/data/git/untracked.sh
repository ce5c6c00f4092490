# shellcheck shell=sh disable=SC2154 # common.sh sets top
# Prints three lists, with an empty record between them: the files that git neither tracks nor ignores, more
# of those that Git LFS would take, and the tracked files that are gone.
list() { command git -c core.fsmonitor=false ls-files -z --exclude-standard "$@"; }

list_submodule() {
    [ -e "$1/.git" ] || return 0
    enter "$1"
    list --others | as_lines | while IFS= read -r file; do printf '%s/./%s\n' "${PWD#"$top"/}" "$file"; done | as_records
    each_submodule HEAD list_submodule
}

list --others -- . ':(exclude,attr:filter=lfs)'
each_submodule HEAD list_submodule 2>/dev/null || true
printf '\0'
list --others -- ':(attr:filter=lfs)'
printf '\0'
list --deleted

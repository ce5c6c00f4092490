# shellcheck shell=sh disable=SC2154 # common.sh sets top
# The beginning of a script that commits. Its standard input is a socket, to which this writes three lists, each
# ended by an empty record: the files that git neither tracks nor ignores, more of those that Git LFS would take,
# and the tracked files that are gone. The answer is the paths to leave out and then a dot, each with a NUL. In a
# path inside a submodule, /./ follows the submodule.
list() { command git -c core.fsmonitor=false ls-files -z --exclude-standard "$@"; }

list_submodule() {
    [ -e "$1/.git" ] || return 0
    enter "$1"
    list --others | as_lines | while IFS= read -r file; do printf '%s/./%s\n' "${PWD#"$top"/}" "$file"; done | as_records
    each_submodule HEAD list_submodule
}

{
    list --others -- . ':(exclude,attr:filter=lfs)'
    each_submodule HEAD list_submodule 2>/dev/null || true
    printf '\0'
    list --others -- ':(attr:filter=lfs)'
    printf '\0'
    list --deleted
    printf '\0'
} >&0
answer=$(as_lines)
# Without the dot, the answer was cut short.
case $answer in . | *'
.') ;; *) exit 1 ;; esac

# Prints the left-out paths of the repository that this runs in, each after the mark.
left_out() {
    [ "$answer" != . ] || return 0
    printf %s "${answer%.}" | if [ "$PWD" = "$top" ]; then
        grep -avF /./ || true
    else
        while IFS= read -r path; do
            case $path in "${PWD#"$top"/}"/./*) printf '%s\n' "${path#*/./}" ;; esac
        done
    fi | sed "s/^/$1/" | as_records
}

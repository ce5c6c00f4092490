# shellcheck shell=sh
# Prints what would lead a gate to the user's own checkout. It runs nothing of the worktree's.
# Arguments: that checkout, and the worktree. Input: the gates.
root=$1 worktree=$2
set -f

# The user's virtual environment may lie in the checkout, and is not itself the project's code.
is_own() {
    path=$(readlink -f -- "$1") || return 1
    case $path/ in
    "$worktree"/*) return 1 ;;
    "$root"/*) ;;
    *) return 1 ;;
    esac
    while [ "$path" != "$root" ]; do
        [ ! -e "$path/pyvenv.cfg" ] && [ ! -e "$path/conda-meta" ] || return 1
        path=${path%/*}
    done
}

check_python() {
    case $1 in "$worktree"/*) return 0 ;; esac
    "$1" -c 'import sys; print("\n".join(sys.path[1:]))' </dev/null 2>/dev/null | while IFS= read -r folder; do
        ! is_own "$folder" || echo "the import path of $1"
        find "$folder" -maxdepth 1 -name '*editable*.py' -exec grep -lF -e "$root/" -e "$root'" {} + 2>/dev/null |
            sed 's/^/the editable install /'
    done
}

# A word may be a path, a program, or a part of some virtual environment.
check_word() {
    case $1 in
    \~/* | \$HOME/* | \$\{HOME\}/*) path=$HOME/${1#*/} ;;
    */*) path=$1 ;;
    *) path=$(command -v -- "$1") || return 0 ;;
    esac
    case $path in /*) ;; *) return 0 ;; esac
    if [ -e "${path%/*}/../pyvenv.cfg" ] || [ -e "${path%/*}/../conda-meta" ]; then check_python "${path%/*}/python"; fi
    ! is_own "$path" || echo "$1 in the gate"
}

while IFS= read -r gate; do
    case "$gate " in *"$worktree"*) ;; *"$root"[!A-Za-z0-9_.-]*) echo "a path in the gate" ;; esac
    for word in $(printf %s "$gate" | tr "\"';=:()&|" ' '); do check_word "$word"; done
done
for name in python3 python; do
    ! python=$(command -v $name) || check_python "$python"
done

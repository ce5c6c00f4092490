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

while IFS= read -r gate; do
    case "$gate " in *"$root"[!A-Za-z0-9_.-]*) echo "a path in the gate" ;; esac
    for word in $gate; do
        case $word in /* | */*) continue ;; esac
        program=$(command -v -- "$word") || continue
        case $program in /*) ! is_own "$program" || echo "the program $program" ;; esac
    done
done

for name in python3 python; do
    python=$(command -v $name) || continue
    case $python in "$worktree"/*) continue ;; esac
    "$python" -c 'import sys; print("\n".join(sys.path[1:]))' 2>/dev/null | while IFS= read -r folder; do
        ! is_own "$folder" || echo "the import path of $python"
        find "$folder" -maxdepth 1 -name '*editable*.py' -exec grep -lF -e "$root/" -e "$root'" {} + 2>/dev/null |
            sed 's/^/the editable install /'
    done
done
exit 0

# shellcheck shell=sh
# Runs after a worktree's setup. It ignores the files that the setup made, and restores those that it changed.
MOST_NAMED_FILES=200

untracked() { git ls-files -z --others --exclude-standard "$@" | as_lines; }

# A large folder holds dependencies, and is ignored whole. In any other, the agent may yet put work of its own.
made() {
    untracked --directory --no-empty-directory | while IFS= read -r path; do
        if [ -d "$path" ] && [ "$(untracked -- "$path" | wc -l)" -le $MOST_NAMED_FILES ]; then
            untracked -- "$path"
        else
            printf '%s\n' "$path"
        fi
    done
}

forget() {
    [ -e "$1/.git" ] || return 0
    enter "$1"
    patterns=$(made | sed 's/[][\\*? ]/\\&/g; s|^|/|' | tr '\1' '?')
    info=$(git rev-parse --git-path info)
    mkdir -p "$info"
    printf '%s\n' "$patterns" >>"$info/exclude"
    restore_files
    each_submodule HEAD forget
}

forget .

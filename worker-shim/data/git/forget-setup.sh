# shellcheck shell=sh
# In a worktree after its setup: what that made is ignored from now on, and what it changed is put back.
MOST_NAMED_FILES=200

# One a line, with \1 for a line end in a name.
untracked() { git ls-files -z --others --exclude-standard "$@" | tr '\n\0' '\1\n'; }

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

patterns=$(made | sed 's/[][\\*? ]/\\&/g; s|^|/|' | tr '\1' '?')
mkdir -p .git/info
printf '%s\n' "$patterns" >>.git/info/exclude
insisting git reset --quiet --hard

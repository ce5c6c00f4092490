# shellcheck shell=sh
# In a worktree after its setup: what that made is ignored from now on, and what it changed is put back.
set -eu
git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false "$@"; }

mkdir -p .git/info
git ls-files -z --others --exclude-standard --directory --no-empty-directory | tr '\0' '\n' |
    sed 's/[][\\*? ]/\\&/g; s|^|/|' >>.git/info/exclude
git reset --quiet --hard

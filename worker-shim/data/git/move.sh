# shellcheck shell=sh
# In a worktree whose work is safe: checks out a commit. Ignored files stay.
# Arguments: the branch, the commit, and the folder that the agent works in.
set -eu
git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false "$@"; }

rm -rf .git/index.lock .git/rebase-merge .git/rebase-apply .git/sequencer
git checkout --quiet --force -B "$1" "$2"
mkdir -p -- "$3"
# From the top, git would remove that folder if it is empty, and the agent that runs there would be nowhere.
cd -- "$3"
git clean -d --force --quiet -- :/

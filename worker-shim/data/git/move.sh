# shellcheck shell=sh
# In a worktree whose work is safe: checks out a commit. Ignored files stay.
# Arguments: the branch, the commit, and the folder that the agent works in.
rm -rf .git/rebase-merge .git/rebase-apply .git/sequencer
insisting git checkout --quiet --force -B "$1" "$2"
# A checkout only warns of a file that it could not replace.
insisting git reset --quiet --hard
sweep "$3"

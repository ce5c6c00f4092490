# shellcheck shell=sh
# Checks out a commit in a worktree whose work has been saved. Ignored files stay.
# Arguments: the branch, the commit, and the folder that the agent works in.
rm -rf .git/rebase-merge .git/rebase-apply .git/sequencer
refresh_index
# Python reuses bytecode if the source has the same size and time in seconds, so a gate could test the old code.
git diff -z --name-only --no-renames --ignore-submodules "$2" -- | as_lines | sed -n 's|^|./|; s|\.py$||p' |
    while IFS= read -r module; do rm -f "${module%/*}/__pycache__/${module##*/}".*.pyc || true; done
# Git leaves the files of a submodule that the commit no longer has.
commit=$2
remove_if_gone() { git ls-tree -d "$commit" -- "$1" | grep -q ^160000 || rm -rf -- "$1"; }
each_submodule HEAD remove_if_gone 2>/dev/null || true
insisting git checkout --quiet --force -B "$1" "$2"
# A checkout only warns of a file that it could not replace.
restore_files
sweep "$3"
each_submodule HEAD check_out_submodule

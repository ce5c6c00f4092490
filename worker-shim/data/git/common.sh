# shellcheck shell=sh
# The beginning of each of these scripts, which run at the top of a worktree.
set -eu
git() {
    command git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c core.safecrlf=false \
        --literal-pathspecs "$@"
}

# Runs a command, and if it fails, again with every folder writable: some tools leave theirs read-only.
insisting() {
    "$@" 2>/dev/null && return
    find "$GIT_WORK_TREE" -type d ! -perm -700 -exec chmod u+rwx {} \;
    "$@"
}

# Removes what git neither tracks nor ignores. From the top, it would also remove the folder that the agent works
# in if that is empty, and the agent would be nowhere.
sweep() {
    mkdir -p -- "$1"
    (cd -- "$1" && insisting git clean -d --force --force --quiet -- "$GIT_WORK_TREE")
}

# A git that was killed leaves these.
rm -f .git/*.lock
find .git/refs -name '*.lock' -exec rm -f {} +

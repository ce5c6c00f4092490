# shellcheck shell=sh
# In a worktree: commits what is left, then prints the commit and a pack of what came after the start.
# Arguments: the start, the message, and the files that no commit may have.
start=$1 message=$2
shift 2

git add --all
[ $# = 0 ] || git rm -r --cached --force --quiet --ignore-unmatch -- "$@"
tree=$(git write-tree)
tip=$(git rev-parse --verify --quiet HEAD) || tip=$start
if [ "$tree" != "$(git rev-parse "$tip^{tree}")" ]; then
    tip=$(git commit-tree -p "$tip" -m "$message" "$tree")
    git update-ref HEAD "$tip"
fi
echo "$tip"
printf '%s\n^%s\n' "$tip" "$start" | git pack-objects --revs --local --stdout --quiet

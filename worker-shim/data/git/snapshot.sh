# shellcheck shell=sh disable=SC2154 # common.sh sets top
# In a worktree that an agent is using: makes a commit of the files as they are now, and writes nothing there.
# It prints the commit's tree with a NUL, another NUL, and then a pack of what came after the start.
# Arguments: the start, and the files that no commit may have.
start=$1
shift

# Git and Git LFS write to a temporary repository, which has the worktree's settings and borrows its objects.
GIT_DIR=$(mktemp -d)
trap 'rm -rf "$GIT_DIR"' EXIT
mkdir -p "$GIT_DIR/objects/info" "$GIT_DIR/refs"
printf '%s\n' "$top/.git/objects" >"$GIT_DIR/objects/info/alternates"
echo "$start" >"$GIT_DIR/HEAD"
# The copy keeps the index's time, by which git tells which files it must read again.
for entry in .git/*config .git/index .git/sharedindex.* .git/info .git/shallow; do
    [ ! -e "$entry" ] || cp -Rp "$entry" "$GIT_DIR"
done

refresh_index
# Exit status 1 means that git skipped a file, such as one that it cannot read.
{ printf '.\0' && left_out ':(exclude,literal)'; } | with_paths add --all --ignore-errors || [ $? = 1 ]
[ $# = 0 ] || git rm -r --cached --force --quiet --ignore-unmatch -- "$@"
tree=$(git write-tree)
commit=$(git commit-tree -p "$start" -m Snapshot "$tree")
printf '%s\0\0' "$tree"
printf '%s\n^%s\n' "$commit" "$start" | git pack-objects --revs --stdout --quiet

# shellcheck shell=sh disable=SC2154 # common.sh sets top, and untracked.sh answer
# In a worktree: commits what is left. It prints, each with a NUL: the commit; one that adds to it a patch for
# each submodule that has changed; those submodules; and nothing. A pack of what came after the start follows.
# Arguments: the start, the message, `hooks` to run the commit hooks, and the files that no commit may have.
start=$1 message=$2 runs_hooks=$3
shift 3
HOOK_SECONDS=1800
scratch=$top/.git/squadbus-collect
rm -rf "$scratch"
mkdir "$scratch"
: >"$scratch/changed"
: >"$scratch/patches"

add_work() {
    { printf '.\0' && left_out ':(exclude,literal)'; } | with_paths add --all || return
    [ "$answer" = . ] || git add --update
}

# A submodule's repository may be missing, so its files are compared in an index of ours.
find_changes() {
    staged=$(git ls-files --stage -- "$1" | sed -n 's/^160000 \([0-9a-f]*\) .*/\1/p')
    [ -n "$staged" ] || return 0
    [ "$staged" != "$2" ] || [ -n "$(ls -A -- "$1" 2>/dev/null)" ] || return 0
    mkdir -p -- "$1"
    index=$(mktemp -u "$scratch/index.XXXXXX")
    enter "$1"
    remove_locks
    if [ -e .git ]; then
        cp -p "$(unset GIT_INDEX_FILE && git rev-parse --git-path index)" "$index" 2>/dev/null || true
    else
        export GIT_DIR="$top/.git"
    fi
    export GIT_INDEX_FILE="$index"
    from=$2
    git cat-file -e "$from" 2>/dev/null || from=$(git hash-object -t tree /dev/null)
    each_submodule "$from" find_changes
    add_work 2>/dev/null || git add --update
    git diff-index --cached --binary --ignore-submodules "$from" >"$index.patch"
    # Git would change the line ends of some files that nobody has touched.
    ! git diff-index --cached --quiet --ignore-cr-at-eol --ignore-submodules "$from" || [ "$staged" != "$2" ] || return 0
    printf '%s\0' "${PWD#"$top"/}" >>"$scratch/changed"
    patch=$(GIT_DIR=$top/.git git hash-object -w --no-filters "$index.patch")
    # The patch goes to the top of the worktree, as a commit can have no file inside a submodule.
    printf '100644 %s\t%s.patch\0' "$patch" "$(printf %s "${PWD#"$top"/}" | tr / -)" >>"$scratch/patches"
}

keep_commit() {
    [ -z "$(git ls-files --stage -- "$1" | sed -n '/^160000 /p')" ] || git update-index --cacheinfo "160000,$2,$1"
}

stage() {
    [ $# = 0 ] || git rm -r --cached --force --quiet --ignore-unmatch -- "$@"
    each_submodule "$start" keep_commit
    tree=$(git write-tree)
}

# Only the hooks that were installed in this worktree, and as the user's own git would run them.
hooks=$(command git config --local --type=path core.hooksPath) || hooks=.git/hooks
has_hook() { [ -n "$runs_hooks" ] && [ -x "$hooks/$1" ]; }
run_hook() {
    name=$1
    shift
    (unset GIT_DIR GIT_WORK_TREE GIT_LFS_SKIP_SMUDGE LC_ALL &&
        timeout $HOOK_SECONDS git -c core.hooksPath="$hooks" hook run "$name" -- "$@" </dev/null >&2) && return
    echo "The project's $name hook refuses it." >&2
    return 1
}

each_submodule "$start" find_changes
refresh_index
add_work
stage "$@"
tip=$(git rev-parse --verify --quiet HEAD) || tip=$start

# The hook is shown all of the task's work, as some may be in commits that were saved without hooks.
if has_hook pre-commit && [ "$tree" != "$(git rev-parse "$start^{tree}")" ]; then
    git update-ref HEAD "$start"
    passed=true
    run_hook pre-commit || passed=false
    git update-ref HEAD "$tip"
    # The hook may have added everything.
    left_out ':(literal)' >"$scratch/paths"
    [ ! -s "$scratch/paths" ] || with_paths reset --quiet "$tree" <"$scratch/paths"
    $passed
    stage "$@"
fi

check_message() {
    has_hook commit-msg || return 0
    run_hook commit-msg "$scratch/message" && return
    echo "Run \`git reset --soft $start\`, and commit the work with a message that it accepts." >&2
    return 1
}

if has_hook commit-msg; then
    for commit in $(git rev-list --first-parent --no-merges "$tip" "^$start"); do
        git cat-file commit "$commit" | sed '1,/^$/d' >"$scratch/message"
        check_message
    done
fi
if [ "$tree" != "$(git rev-parse "$tip^{tree}")" ]; then
    printf '%s\n' "$message" >"$scratch/message"
    check_message
    tip=$(git commit-tree -p "$tip" -F "$scratch/message" "$tree")
    git update-ref HEAD "$tip"
fi

patched=$tip
if [ -s "$scratch/patches" ]; then
    export GIT_INDEX_FILE="$scratch/index"
    git read-tree "$tip"
    git update-index -z --index-info <"$scratch/patches"
    patched=$(git commit-tree -p "$tip" -m Patches "$(git write-tree)")
fi
printf '%s\0' "$tip" "$patched"
[ ! -s "$scratch/changed" ] || cat "$scratch/changed"
printf '\0'
printf '%s\n^%s\n' "$patched" "$start" | git pack-objects --revs --local --stdout --quiet

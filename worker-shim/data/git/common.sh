# shellcheck shell=sh
# The beginning of each of these scripts, which run at the top of a worktree.
set -eu
top=$PWD

git() {
    command git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c core.safecrlf=false \
        -c submodule.recurse=false --literal-pathspecs "$@"
}

# Runs git with the pathspecs on standard input, each with a NUL.
with_paths() {
    command git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c core.safecrlf=false \
        "$@" --pathspec-from-file=- --pathspec-file-nul
}

# If the worktree's .git is gone, git must not use a repository in a folder above.
enter() {
    cd -- "$1"
    export GIT_DIR="$PWD/.git" GIT_WORK_TREE="$PWD"
}

# Turns git's -z output into lines, with \1 for a line end in a name.
as_lines() { tr '\n\0' '\1\n'; }
as_records() { tr '\1\n' '\n\0'; }

# Runs a command, and if it fails, again with every folder writable: some tools leave theirs read-only.
insisting() {
    "$@" 2>/dev/null && return
    find "$GIT_WORK_TREE" -type d ! -perm -700 -exec chmod u+rwx {} \;
    "$@"
}

# each_submodule COMMIT FUNCTION: calls it in a subshell, with the path and the commit of each submodule.
each_submodule() {
    # Most commits have none, and that takes one process to see, where the loop takes four.
    case $(git ls-tree -r -d --format='%(objectmode)' "$1") in *160000*) ;; *) return 0 ;; esac
    git ls-tree -r -z -d "$1" | as_lines | sed -n 's/^160000 commit //p' | while IFS= read -r entry; do
        ("$2" "${entry#*"$(printf '\t')"}" "${entry%%[!0-9a-f]*}" </dev/null)
    done
}

# A git process that was killed leaves these lock files.
remove_locks() {
    [ ! -d .git ] || find .git -path .git/objects -prune -o -name '*.lock' -type f -exec rm -f {} +
}

# Git distrusts the files that were checked out in the same second as the index, until the index is written again.
# Each command would read them all, and `git add` would store a copy of each, as it cannot touch the mirror.
refresh_index() { git update-index -q --unmerged --ignore-submodules --refresh >/dev/null 2>&1 || true; }

# Puts back what has changed in tracked files. Files in Git LFS come from the mirror, and never from a server.
restore_files() {
    insisting git reset --quiet --hard
    if command -v git-lfs >/dev/null && [ -n "$(command git -c core.fsmonitor=false ls-files ':(attr:filter=lfs)')" ]; then
        git lfs checkout >&2
    fi
}

# sweep FOLDER [OPTION...]: removes what git neither tracks nor ignores. From the top, it would also remove the
# folder that the agent works in if that is empty, and the agent would be nowhere.
sweep() {
    [ -d "$1" ] || mkdir -p -- "$1"
    (cd -- "$1" && shift && insisting git clean -d --force --force --quiet "$@" -- "$GIT_WORK_TREE")
}

# A submodule becomes a repository that borrows its one commit from the mirror. One that the user has not
# checked out stays empty.
check_out_submodule() {
    if ! git cat-file -e "$2" 2>/dev/null; then
        [ -e "$1/.git" ] || { rm -rf -- "$1" && mkdir -p -- "$1"; }
        return 0
    fi
    format=$(git rev-parse --show-object-format)
    git submodule --quiet init -- "$1" 2>/dev/null || true
    mkdir -p -- "$1"
    enter "$1"
    remove_locks
    if ! git cat-file -e "$2" 2>/dev/null; then
        rm -rf .git
        (unset GIT_DIR GIT_WORK_TREE && git init --quiet --template= --object-format="$format")
        cp "$top/.git/objects/info/alternates" .git/objects/info/
        cp "$top/.git/squadbus.config" .git/
        git config include.path squadbus.config
    fi
    [ ! -f .git/squadbus.config ] || echo "$2" >.git/shallow
    git update-ref --no-deref HEAD "$2"
    restore_files
    sweep .
    each_submodule HEAD check_out_submodule
}

enter .
# A script that only reads runs beside the agent, whose git may be holding a lock.
[ -n "${SQUADBUS_READS_ONLY:-}" ] || remove_locks

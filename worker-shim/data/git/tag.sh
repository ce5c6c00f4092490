# shellcheck shell=sh
# Makes a tag, or moves it.
# Arguments: the tag's name, and the commit.
git update-ref "refs/tags/$1" "$2"

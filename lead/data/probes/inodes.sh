# shellcheck shell=sh
# Inodes on each writable file system that has a fixed number of them.

#include mounts.sh

: "${inodes_warning:=85}" "${inodes_critical:=95}"
percentages inodes_warning inodes_critical
fullness inodes

# shellcheck shell=sh
# Space on each writable file system.

#include mounts.sh

: "${disk_warning:=85}" "${disk_critical:=95}"
percentages disk_warning disk_critical
fullness disk

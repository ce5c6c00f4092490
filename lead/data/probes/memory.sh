# shellcheck shell=sh disable=SC2016
# Memory that cannot be reclaimed, against the machine's total and any cgroup limit on this process.

#include cgroup.sh

: "${memory_warning:=90}" "${memory_critical:=97}"
percentages memory_warning memory_critical
need cat
set -- /proc/meminfo
[ ! -r /proc/spl/kstat/zfs/arcstats ] || set -- "$@" /proc/spl/kstat/zfs/arcstats

conclude "$(cgroup_memory $$ | compute '
$1 ~ /^(Mem|Swap)[A-Za-z]*:$/ { info[$1] = $2 * 1024 }
$1 == "size" || $1 == "c_min" { arc[$1] = $3 }
/^[0-9]+ [0-9]+ (\/|$)/ && $2 < info["MemTotal:"] && (!limit || $1 / $2 > held / limit) { held = $1; limit = $2 }
END {
    total = info["MemTotal:"]
    if (!total || !("MemAvailable:" in info)) {
        print "unknown /proc/meminfo does not say how much memory is available"
        exit
    }
    # The kernel does not count the ZFS cache as available, although it shrinks on demand.
    available = info["MemAvailable:"] + (arc["size"] > arc["c_min"] ? arc["size"] - arc["c_min"] : 0)
    if (available > total) available = total
    percent = int(100 * (total - available) / total)
    message = percent "% of memory is in use, " size(available) " of " size(total) " available"
    if (limit) {
        limited = int(100 * held / limit)
        message = message "; " limited "% of the cgroup limit of " size(limit) " is in use"
    }
    state = grade(limited > percent ? limited : percent, "memory")
    print state, message
    swap = info["SwapTotal:"]
    print swap ? "swap: " size(swap - info["SwapFree:"]) " of " size(swap) " in use" : "swap: none"
    # Reading every process costs more than all the rest, so only a problem gets its culprits.
    while (state != "ok" && ("cat /proc/[0-9]*/status" | getline) > 0) {
        if ($1 == "Name:") name = substr($0, 7)
        else if ($1 == "Pid:") pid = $2
        else if ($1 == "VmRSS:") resident[name " (pid " pid ")"] = $2 * 1024
    }
    while (shown++ < 5 && (key = largest(resident)) != "") {
        print size(resident[key]), key
        delete resident[key]
    }
}' "$@" -)"

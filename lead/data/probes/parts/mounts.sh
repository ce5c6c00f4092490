# shellcheck shell=sh disable=SC2016,SC2154
# Measures the file systems, for `disk` and `inodes`.

# Prints "DEVICE MOUNT_POINT" for what can fill up, with the mount point escaped for printf %b.
writable_mounts() {
    compute '
    {
        for (i = 7; i < NF && $i != "-"; i++) continue
        type = $(i + 1)
        point = $5
        gsub(/\\/, "&0", point)
        plain = $5
        gsub(/\\040/, " ", plain)
        # The last mount on a point hides the others. An overlay repeats the disk below it.
        device[point] = $3
        if ($NF ~ /^ro(,|$)/ || (type == "overlay" && point != "/") || matches(plain, "disk_ignore") ||
            type ~ /^(squashfs|iso9660|erofs|cramfs|autofs|devtmpfs|devpts|efivarfs|hugetlbfs|proc|sysfs|nsfs)$/ ||
            type ~ /^(cgroup2?|debugfs|tracefs|fuse\.(snapfuse|squashfuse|portal|gvfsd-fuse|lxcfs|.*AppImage))$/)
            delete device[point]
    }
    END { for (point in device) print device[point], point }' /proc/self/mountinfo
}

# Both print "STATUS DEVICE MOUNT_POINT FIGURES" for each of $mounts, with tabs between them.
figures='%S %b %f %a %c %d'

# With one process. It prints nothing, and fails, unless every mount answers at once.
measure_together() {
    set --
    while read -r device point; do
        case $point in *\\*) point=$(printf %b "$point") ;; esac
        set -- "$@" "$point"
    done <<END
$mounts
END
    answers=$(within 1 stat -f -c "$figures" "$@") || return
    while read -r device point; do
        printf '0\t%s\t%s\t%s\n' "$device" "$point" "${answers%%"$newline"*}"
        answers=${answers#*"$newline"}
    done <<END
$mounts
END
}

# Side by side, so that dead network mounts cost one time-out and hide nothing else.
measure_apart() {
    while read -r device point; do
        [ -z "$point" ] || {
            answer=$(within "$disk_timeout" stat -f -c "$figures" "$(printf %b "$point")" 2>&1)
            printf '%s\t%s\t%s\t%s\n' "$?" "$device" "$point" "${answer##*: }"
        } &
    done <<END
$mounts
END
    wait
}

# fullness disk|inodes: the whole of those two probes.
fullness() {
    need stat timeout
    : "${disk_timeout:=5}"
    positives disk_timeout
    patterns disk_ignore
    [ -r /proc/self/mountinfo ] || finish unknown "cannot read /proc/self/mountinfo"
    mounts=$(writable_mounts)
    conclude "$({ measure_together || measure_apart; } | kind=$1 compute '
    BEGIN { FS = "\t"; kind = ENVIRON["kind"]; state = "ok" }
    { gsub(/\\0040/, " ", $3) }
    $1 != 0 {
        if ($4 ~ /Permission denied|not permitted/) closed[$2] = $3
        else if ($4 !~ /No such file|Not a directory/) dead[$3] = $1 == 137 ? "no answer in " ENVIRON["disk_timeout"] " s" : $4
        next
    }
    $2 in point && length(point[$2]) <= length($3) { next }
    {
        point[$2] = $3
        split($4, n, " ")
        used = kind == "disk" ? n[2] - n[3] : n[5] - n[6]
        free = kind == "disk" ? n[4] : n[6]
        if (used < 0 || used + free <= 0 || (kind == "inodes" && n[5] == 0)) next
        share[$2] = 100 * used / (used + free)
        # Rounded up, as df does.
        percent[$2] = int(share[$2]) + (share[$2] > int(share[$2]))
        text[$2] = kind == "disk" ? $3 " is " percent[$2] "% full, " size(free * n[1]) " free" \
            : sprintf("%s uses %d%% of its inodes, %.0f free", $3, percent[$2], free)
    }
    END {
        while ((key = largest(share)) != "") {
            level = grade(percent[key], kind)
            state = worse(state, level)
            if (!total++ || (level != "ok" && total <= 3)) message = message "; " text[key]
            evidence = evidence "\n" level ": " text[key]
            delete share[key]
        }
        if (total) message = message " (fullest of " count(total, "file system") ")"
        for (key in dead) {
            state = worse(state, "unknown")
            message = message "; " key ": " dead[key]
        }
        for (key in closed) if (!(key in point)) evidence = evidence "\nnot open to this user: " closed[key]
        if (message == "") print "skipped no writable file system to measure" evidence
        else print state, substr(message, 3) evidence
    }')"
}

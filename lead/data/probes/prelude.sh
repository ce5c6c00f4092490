# shellcheck shell=sh disable=SC2016
# Shared by the probes: each runs as this text followed by its own.
# The awk is for mawk and BusyBox too: no {n} in patterns, no ^ for powers, and %.0f for large numbers.

export LC_ALL=C
# Nothing may come before the message. A probe that wants a tool's complaint captures it.
exec 2>/dev/null

# need TOOL...
need() {
    for tool; do
        command -v "$tool" >/dev/null && continue
        echo "cannot check: $tool is not installed"
        exit 3
    done
}
need awk
# It starts in a third of gawk's time, and starting is most of what awk does here.
command -v mawk >/dev/null && alias awk=mawk

newline='
'

# Makes a report safe to show: bounded, valid UTF-8, no control characters, no passwords in URLs.
# The lines before $end_of_message become one.
end_of_message=squadbus-evidence:
tidy() {
    awk -v end="$end_of_message" '
    function valid(text,    kept) {
        while (match(text, /[\200-\377]/)) {
            kept = kept substr(text, 1, RSTART - 1)
            text = substr(text, RSTART)
            if (match(text, utf8)) {
                kept = kept substr(text, 1, RLENGTH)
                text = substr(text, RLENGTH + 1)
            } else {
                kept = kept "?"
                text = substr(text, 2)
            }
        }
        return kept text
    }
    BEGIN {
        more = "[\200-\277]"
        utf8 = "^(\302[\240-\277]|([\303-\337]|\340[\240-\277]|[\341-\354\356\357]" more "|\355[\200-\237]|" \
            "(\360[\220-\277]|[\361-\363]" more "|\364[\200-\217])" more ")" more ")"
    }
    !lines && $0 != end { if (length(message) <= 1000) message = message (NR > 1 ? " " : "") $0; next }
    !lines++ { $0 = message }
    lines > 41 { next }
    NF {
        gsub(/[\001-\037\177]/, " ")
        gsub(/:\/\/[^\/ "]*@/, "://***@")
        # To a monitoring plugin, a bar in the message starts performance data.
        if (lines == 1) gsub(/[|]/, "\302\246")
        width = lines == 1 ? 1000 : 300
        print valid(length($0) > width ? substr($0, 1, width) "..." : $0)
    }
    END { if (lines > 41) print "... and " lines - 41 " more lines" }'
}

# finish STATE MESSAGE [EVIDENCE]: reports and exits.
next_cursor=
finish() {
    tidy <<END
$2
$end_of_message
${3:-}
END
    [ -z "$next_cursor" ] || printf 'squadbus-cursor: %s\n' "$next_cursor"
    case $1 in
    ok) exit 0 ;;
    warning) exit 1 ;;
    critical) exit 2 ;;
    skipped) exit 77 ;;
    *) exit 3 ;;
    esac
}

# conclude TEXT: finishes with "STATE MESSAGE" and the lines after it. The state travels as text
# because a failing awk exits 2, which would read as critical.
conclude() {
    first=${1%%"$newline"*}
    rest=${1#"$first"}
    case ${first%% *} in
    ok | warning | critical | unknown | skipped) finish "${first%% *}" "${first#* }" "${rest#"$newline"}" ;;
    esac
    next_cursor=
    finish unknown "the check gave no result" "$1"
}

# accept TEST DESCRIPTION NAME...: checks variables and exports them for awk. The test sees each as $value.
accept() {
    form=$1 description=$2
    shift 2
    for variable; do
        export "${variable?}"
        eval "value=\${$variable:-}"
        "$form" || finish unknown "$variable must be $description, not '$value'"
    done
}

is_number() { case $value in '' | *[!0-9.]* | .* | *. | *.*.*) return 1 ;; esac; }
is_percentage() { is_number && case $value in 100) ;; [0-9][0-9][0-9]*) return 1 ;; esac; }
is_positive() { case $value in '' | 0* | *[!0-9]*) return 1 ;; esac; }
is_list() { [ -z "$value" ] || value=$value awk 'BEGIN { exit ENVIRON["value"] !~ /^ *[0-9]+ *(, *[0-9]+ *)*$/ }'; }
# Empty, or an extended regular expression that every awk reads alike.
is_pattern() { [ -z "$value" ] || re=$value awk 'BEGIN { match("", ENVIRON["re"]); exit ENVIRON["re"] ~ /[{][0-9]/ }'; }

numbers() { accept is_number 'a number' "$@"; }
percentages() { accept is_percentage 'a number from 0 to 100' "$@"; }
positives() { accept is_positive 'a whole number above 0' "$@"; }
lists() { accept is_list 'numbers with commas between them' "$@"; }
patterns() { accept is_pattern 'a regular expression without {n}' "$@"; }

# within SECONDS COMMAND...: the status is 137 when the time ran out.
within() { timeout -s KILL "$@"; }

# Functions for the probes' awk programs.
functions='
function size(bytes,    unit) {
    for (unit = 1; bytes >= 1024 && unit < 6; unit++) bytes /= 1024
    return unit == 1 ? bytes + 0 " B" : sprintf("%.1f %siB", bytes, substr(" KMGTP", unit, 1))
}
function count(n, noun) { return sprintf("%.0f %s%s", n, noun, n == 1 ? "" : "s") }
function matches(text, name) { return ENVIRON[name] != "" && text ~ ENVIRON[name] }
function grade(value, name) {
    if (value >= ENVIRON[name "_critical"] + 0) return "critical"
    return value >= ENVIRON[name "_warning"] + 0 ? "warning" : "ok"
}
function worse(a, b,    order) {
    order = "ok warning unknown critical"
    return index(order, a) > index(order, b) ? a : b
}
function largest(values,    key, best) {
    best = ""
    for (key in values)
        if (best == "" || values[key] > values[best] || (values[key] == values[best] && key < best)) best = key
    return best
}
function epoch_day(year, month, day) {
    if (month < 3) { year--; month += 12 }
    return 365 * year + int(year / 4) - int(year / 100) + int(year / 400) + int((153 * month - 457) / 5) + day - 719469
}
'

# compute PROGRAM [FILE...]: awk, with the functions above.
compute() {
    program=$1
    shift
    awk "$functions$program" "$@"
}

# cgroup_memory PID: "USED LIMIT PATH" for each limit on a process, leaving out cache that can be dropped.
cgroup_memory() {
    awk -F: '
    function value(file,    line) { getline line < file; close(file); return line + 0 }
    $1 == 0 || $2 ~ /(^|,)memory(,|$)/ {
        old = $1 != 0
        path = substr($0, length($1 $2) + 3)
        do {
            dir = "/sys/fs/cgroup" (old ? "/memory" : "") path "/memory."
            limit = value(dir (old ? "limit_in_bytes" : "max"))
            if (limit <= 0 || limit > 1e18) continue
            used = value(dir (old ? "usage_in_bytes" : "current"))
            while ((getline line < (dir "stat")) > 0)
                if (line ~ (old ? "^total_(in)?active_file " : "^((in)?active_file|slab_reclaimable) "))
                    used -= substr(line, index(line, " "))
            printf "%.0f %.0f %s\n", (used < 0 ? 0 : used), limit, path
        } while (sub(/\/[^\/]*$/, "", path))
    }' "/proc/$1/cgroup"
}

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

# shellcheck shell=sh disable=SC2016
# Shared by the probes: each runs as this text followed by its own. A line `#include FILE` stands for that
# file of parts/. Starting a program costs more than all else here, so the usual case starts few.
# The awk is for mawk and BusyBox too: no {n} in patterns, no ^ for powers, and %.0f for large numbers.

export LC_ALL=C
# Otherwise every program that the probe starts would get a copy of this script.
unset SQUADBUS_PROBE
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

# is_tidy MESSAGE EVIDENCE: whether tidy would change nothing.
is_tidy() {
    case $1 in '' | ' '* | *"$newline"* | *'|'*) return 1 ;; esac
    case $1$2 in *[!\ -~"$newline"]* | *://*@*) return 1 ;; esac
    rest=$1$newline${2:+$2$newline} left=41
    while [ -n "$rest" ]; do
        line=${rest%%"$newline"*} rest=${rest#*"$newline"} left=$((left - 1))
        case $line in '' | ' '*) return 1 ;; esac
        [ "${#line}" -le 300 ] && [ "$left" -ge 0 ] || return 1
    done
}

# finish STATE MESSAGE [EVIDENCE]: reports and exits.
next_cursor=
finish() {
    if is_tidy "$2" "${3:-}"; then
        printf '%s\n' "$2" ${3:+"$3"}
    else
        printf '%s\n' "$2" "$end_of_message" "${3:-}" | tidy
    fi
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
    order = "ok skipped warning unknown critical"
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

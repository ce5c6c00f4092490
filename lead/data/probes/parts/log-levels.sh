# shellcheck shell=sh disable=SC2016,SC2034
# Finds the level of each line of a log. It sets $levels to an awk program, which gives the rules after it
# `level` (fatal, error, warning, info or nothing), `error`, and the counts `judged` and `known`.

# The table becomes awk's own patterns, because gawk and BusyBox compile a pattern in a variable at each use.
compile_formats() {
    awk '
    /^(#|$)/ { next }
    {
        kind = $1
        sub(/^[^ ]+ +/, "")
        gsub(/\//, "\\/")
        if (kind == "hint") hints = hints " || line ~ /" $0 "/"
        else if (sub(/^word:/, "", kind)) words = words "if (word ~ /^(" $0 ")$/) return \"" kind "\"\n"
        else if (kind == "prefix") rules = rules "if (sub(/" $0 "/, \"\", body)) is_known = 1\n"
        else if (kind ~ /^(known|crash)$/) rules = rules "if (body ~ /" $0 "/) is_" kind " = 1\n"
        else if (sub(/^crash:/, "", kind)) rules = rules "if (body ~ /" $0 "/) { is_crash = 1; return \"" kind "\" }\n"
        else rules = rules "if (body ~ /" $0 "/) return \"" kind "\"\n"
    }
    END {
        print "function has_hint(line) { return 0" hints " }"
        print "function level_of(word) {\nword = tolower(word)\n" words "return \"\" }"
        print "function apply_formats(line) {\nbody = line\n" rules "return \"\" }"
    }' <<'END_OF_FORMATS'
#include log-formats.txt
END_OF_FORMATS
}

levels='
function is_level(word) { return level_of(word) != "" }
function is_severe(level) { return level == "error" || level == "fatal" }
function syslog_level(priority) { return priority + 0 <= 2 ? "fatal" : priority + 0 == 3 ? "error" : "info" }

function json_level(line,    part, n, i, depth, key, value, parent, number, severity, text) {
    text = line
    gsub(/\\./, "_", line)
    n = split(line, part, "\"")
    for (i = 2; i < n; i += 2) {
        depth += gsub(/[{]/, "{", part[i - 1]) - gsub(/[}]/, "}", part[i - 1])
        if (part[i + 1] !~ /^ *:/) continue
        key = tolower(part[i])
        if (depth == 1) parent = key
        else if (parent != "log") continue
        if (key !~ /^(@?(log[._]?)?level(_?name)?|lvl|@l|s|priority|(error_)?severity(_?text)?)$/) continue
        value = part[i + 1] ~ /^ *: *$/ ? part[i + 2] : part[i + 1]
        sub(/^ *: */, "", value)
        if (key == "s") { if (value ~ /^[EFWID]$/) return value == "F" ? "fatal" : value == "E" ? "error" : "info" }
        else if (key == "priority") { if (part[i] == "PRIORITY") return syslog_level(value) }
        else if (is_level(value) && key ~ /severity/) severity = value
        else if (is_level(value)) return level_of(value)
        else if (value ~ /^[0-9]/) number = value + 0
    }
    if (severity != "") return level_of(severity)
    # GELF counts down as syslog does; pino and bunyan count up in tens, Monolog in hundreds.
    if (number != "" && line ~ /"short_message"/) return syslog_level(number)
    if (number >= 100) number = number / 10 + 10
    if (number != "") return number >= 60 ? "fatal" : number >= 50 ? "error" : "info"
    # Docker wraps each line that a container writes.
    if (!sub(/^[{]"log":"/, "", text)) return ""
    gsub(/\\"/, "\"", text)
    gsub(/\\t/, "\t", text)
    gsub(/\\u001b\[[0-9;]*m/, "", text)
    sub(/(\\r)?\\n".*/, "", text)
    return line_level(text)
}

function logfmt_level(line) {
    line = tolower(line)
    if (line !~ /(level|lvl|severity|at)=/) return ""
    gsub(/\\./, "_", line)
    while (match(line, /(^|[ \t])((log[._]?)?level|lvl|severity|at)="?|"[^"]*"/)) {
        if (substr(line, RSTART, 1) != "\"") {
            line = substr(line, RSTART + RLENGTH)
            sub(/[^a-z].*/, "", line)
            return level_of(line)
        }
        line = substr(line, RSTART + RLENGTH)
    }
    return ""
}

# The first level in the head of a line decides; words in its message do not.
function head_level(line,    rest, gap, word, words, depth, i, framed, level) {
    rest = substr(line, 1, 300)
    for (i = 0; i < 24 && words < 4 && match(rest, /[A-Za-z0-9\200-\377_.@\/=-]+/); i++) {
        gap = substr(rest, 1, RSTART - 1)
        word = substr(rest, RSTART, RLENGTH)
        rest = substr(rest, RSTART + RLENGTH)
        if (gap ~ /[{] *"$/) return json_level(substr(line, index(line, "{")))
        if (gap ~ /["\047]/ || word ~ /^(level|lvl|severity)=/) break
        if (gap != " ") depth += gsub(/[[(<]/, "&", gap) - gsub(/[])>]/, "&", gap)
        if (word !~ /[A-Za-z]/) continue
        if (word ~ /^(kern|user|mail|daemon|auth|authpriv|syslog|cron|local[0-7])\.[a-z]+$/ && i > 3 && rest ~ /^ [^ ]+: /)
            return level_of(substr(word, index(word, ".") + 1))
        if (word ~ /\.[A-Z]+$/ && rest ~ /^: /) sub(/^.*\./, "", word)
        if (word ~ /^[A-Z]+\// && depth > 0) sub(/\/.*/, "", word)
        if ((level = level_of(word)) == "") {
            if (depth <= 0 && word ~ /^[A-Za-z\200-\377][a-z\200-\377]+$/ && word !~ calendar &&
                rest !~ /^ +[-|] /) words++
            continue
        }
        framed = (gap ~ /[[<|:] *$/ && rest ~ /^ *[]>|]/) || (gap ~ /\t$/ && rest ~ /^ *\t/)
        if (word == toupper(word)) {
            if (!words || framed || (words < 3 && rest ~ /^(:|\]| +[-|] )/)) return level
            # "TIME logger LEVEL message"
            if (words == 1 && line ~ /^[[0-9]/ && tolower(line) !~ " (no|an?|the|0) " tolower(word)) return level
        } else if (is_severe(level) && rest ~ /^[] |-]+\[?(DEBUG|INFO|WARN|WARNING|ERROR|CRITICAL|FATAL)[]: ]/) {
            continue # the name of a logger, before the real level
        } else if (words < 2 && framed) return level
        else if (!words && (rest ~ /^(:( |$)| +[-|] )/ || (!is_severe(level) && word !~ /^[Ll]og|^[Cc]on/)))
            return rest ~ /^: (0|none|null|nil|<nil>|false)$/ ? "info" : level
        else if (!words && word ~ /^[a-z]/ && substr(line, 1, index(line, word) - 1) ~ /:[0-9][0-9][^ ]* +$/)
            return rest ~ /^ / && rest !~ /^ (rate|count|log|handl|report|page)/ ? level : ""
        else if (!words && rest ~ /^   / && line ~ /^[0-9]/) return level
        else words++
    }
    return logfmt_level(line)
}

function line_level(line,    level, priority) {
    # The kernel gives a segfault the priority "info", so the formats come before the priority.
    if (match(line, /^<[0-9]+>/)) {
        priority = substr(line, 2, RLENGTH - 2) % 8
        return is_severe(level = apply_formats(substr(line, RLENGTH + 1))) ? level : syslog_level(priority)
    }
    return (level = apply_formats(line)) != "" ? level : head_level(body)
}

BEGIN { calendar = "^(Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)$" }
{
    sub(/^(\357\273\277|\377\376|\376\377)/, "")
    if (index($0, "\033")) gsub(/\033\[[0-9;?]*[A-Za-z]/, "")
    sub(/\r+$/, "")
    if (!/[^ \t]/) next
    lines++
    body = $0
    level = is_known = is_crash = ""
    # The first lines show whether the format is known. Of the others, most need no parsing.
    is_sample = judged < 200 && /^[^ \t]/
    if (is_sample || in_trace || has_hint(tolower($0))) level = line_level($0)
    if (is_sample) {
        judged++
        # A crash looks the same in every log, so it shows no format. Nor do errors alone overturn "unknown".
        if (is_known) known++
        else if (!is_crash && level !~ /^(trace|$)/) known += ENVIRON["format_was"] != "unknown" || !is_severe(level)
    }
    # A stack trace counts once, and not at all if it only explains the error or warning before it.
    if (level == "trace" || level == "trace-head") {
        is_explained = line_level(previous) ~ /fatal|error|warning/
        in_trace = level == "trace-head" ? (is_explained ? "explained" : "error") : ""
        level = is_explained || in_trace ? "info" : "error"
    } else if (in_trace && body ~ /^[^ \t]/) {
        if (!is_severe(level)) level = in_trace == "error" ? "error" : "info"
        in_trace = ""
    }
    previous = $0
    if (ENVIRON["is_journal"]) {
        if (sub(/^!/, "")) level = apply_formats($0) == "error" ? "error" : "fatal"
        else if (level != "fatal") level = "error"
    }
    if (!is_severe(level) && matches($0, "log_errors")) level = "error"
    error = is_severe(level)
}
'

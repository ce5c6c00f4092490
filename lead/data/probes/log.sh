# shellcheck shell=sh disable=SC2016
# Errors in one log file, or in the journal, since the last audit.

: "${log:=}" "${log_tail:=4}" "${log_limit:=16}" "${SQUADBUS_CURSOR:=}"
# The lead cannot know this host's home.
case $log in \~/*) log=$HOME/${log#??} ;; esac
positives log_tail log_limit
patterns log_ignore
need cut head tail timeout tr

# is_error(LINE). The first level in the head of a line decides; words in its message do not.
levels='
function severe(word) { return tolower(word) ~ /^(err|erro|error|eror|fatal|fata|ftl|crit|critical|crt|alert|emerg|emergency|panic|pani|dpanic|severe)$/ }
function mild(word) { return tolower(word) ~ /^(trace[0-9]?|trac|trce|trc|verbose|vrb|debug[0-9]?|debu|dbug|dbg|fine|finer|finest|config|info|inf|information|notice|note|log|success|warn|warning|wrn|deprecated|detail|hint|statement|context)$/ }
function is_level(word) { return severe(word) || mild(word) }

function json_error(line,    part, n, i, depth, key, value, parent, number, severity, text) {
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
        if (key == "s") { if (value ~ /^[EFWID]$/) return value ~ /[EF]/ }
        else if (key == "priority") { if (part[i] == "PRIORITY") return value ~ /^[0-3]$/ }
        else if (is_level(value) && key ~ /severity/) severity = value
        else if (is_level(value)) return severe(value)
        else if (value ~ /^[0-9]/) number = value + 0
    }
    if (severity != "") return severe(severity)
    # GELF counts down as syslog does; pino and bunyan count up in tens, Monolog in hundreds.
    if (number != "") return line ~ /"short_message"/ ? number <= 3 : (number >= 50 && number < 100) || number >= 400
    # Docker wraps each line that a container writes.
    if (!sub(/^[{]"log":"/, "", text)) return 0
    gsub(/\\"/, "\"", text)
    gsub(/\\t/, "\t", text)
    gsub(/\\u001b\[[0-9;]*m/, "", text)
    return is_error(text)
}

function logfmt_error(line) {
    line = tolower(line)
    if (line !~ /(level|lvl|severity|at)=/) return 0
    gsub(/\\./, "_", line)
    while (match(line, /(^|[ \t])((log[._]?)?level|lvl|severity|at)="?|"[^"]*"/)) {
        if (substr(line, RSTART, 1) != "\"") {
            line = substr(line, RSTART + RLENGTH)
            sub(/[^a-z].*/, "", line)
            return severe(line)
        }
        line = substr(line, RSTART + RLENGTH)
    }
    return 0
}

function is_error(line,    rest, field, gap, word, words, depth, i, framed) {
    if (match(line, /^<[0-9]+>/)) return substr(line, 2, RLENGTH - 2) % 8 <= 3
    # A syslog file keeps no level, so what follows "TIME HOST TAG: " is judged.
    if (match(line, /^([A-Z][a-z][a-z] +[0-9]+ |[0-9-]+T)[0-9:.,+Z-]+ [A-Za-z0-9._-]+ [^ :]+: /)) {
        i = split(substr(line, 1, RLENGTH - 2), field, " ")
        rest = field[i]
        gsub(/[^A-Za-z]/, "", rest)
        if (!is_level(field[i - 1]) && !is_level(rest)) line = substr(line, RLENGTH + 1)
    }
    if (line ~ /^[0-9-]+ [0-9:.]+ [^ ,]+,.*,[0-9]+,(ERROR|FATAL|PANIC),[0-9A-Z]+,/) return 1
    rest = substr(line, 1, 300)
    for (i = 0; i < 24 && words < 4 && match(rest, /[A-Za-z0-9\200-\377_.@\/=-]+/); i++) {
        gap = substr(rest, 1, RSTART - 1)
        word = substr(rest, RSTART, RLENGTH)
        rest = substr(rest, RSTART + RLENGTH)
        if (gap ~ /[{] *"$/) return json_error(substr(line, index(line, "{")))
        if (gap ~ /["\047]/ || word ~ /^(level|lvl|severity)=/) break
        if (gap != " ") depth += gsub(/[[(<]/, "&", gap) - gsub(/[])>]/, "&", gap)
        if (word !~ /[A-Za-z]/) continue
        if (word ~ /^[IWEF][0-9][0-9][0-9][0-9]+$/ && rest ~ /^ [0-9][0-9]:/) return word ~ /^[EF]/
        if (word ~ /^(kern|user|mail|daemon|auth|authpriv|syslog|cron|local[0-7])\.[a-z]+$/ && i > 3 && rest ~ /^ [^ ]+: /)
            return severe(substr(word, index(word, ".") + 1))
        if (word == "PHP" && rest ~ /^ [A-Za-z ]+: /) return rest ~ /^ (Fatal|Parse|[A-Za-z]+ fatal) error: /
        if (word == "fail" && !words && rest ~ /^: [^ ]+\[[0-9]+\]/) return 1
        if (word ~ /\.[A-Z]+$/ && rest ~ /^: /) sub(/^.*\./, "", word)
        if (word ~ /^[A-Z]+\// && depth > 0) sub(/\/.*/, "", word)
        if (!is_level(word)) {
            if (depth <= 0 && word ~ /^[A-Za-z\200-\377][a-z\200-\377]+$/ && word !~ calendar &&
                rest !~ /^ +[-|] /) words++
            continue
        }
        framed = (gap ~ /[[<|:] *$/ && rest ~ /^ *[]>|]/) || (gap ~ /\t$/ && rest ~ /^ *\t/)
        if (word == toupper(word)) {
            if (!words || framed || (words < 3 && rest ~ /^(:|\]| +[-|] )/)) return severe(word)
            # "TIME logger LEVEL message"
            if (words == 1 && line ~ /^[[0-9]/ && tolower(line) !~ " (no|an?|the|0) " tolower(word)) return severe(word)
        } else if (severe(word) && rest ~ /^[] |-]+\[?(DEBUG|INFO|WARN|WARNING|ERROR|CRITICAL|FATAL)[]: ]/) {
            continue # the name of a logger, before the real level
        } else if (words < 2 && framed) return severe(word)
        else if (!words && (rest ~ /^(:( |$)| +[-|] )/ || (mild(word) && word !~ /^[Ll]og|^[Cc]on/)))
            return severe(word) && rest !~ /^: (0|none|null|nil|<nil>|false)$/
        else if (!words && word ~ /^[a-z]/ && substr(line, 1, index(line, word) - 1) ~ /:[0-9][0-9][^ ]* +$/)
            return severe(word) && rest ~ /^ / && rest !~ /^ (rate|count|log|handl|report|page)/
        else words++
    }
    return logfmt_error(line)
}

BEGIN { calendar = "^(Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)$" }
{
    sub(/^(\357\273\277|\377\376|\376\377)/, "")
    if (index($0, "\033")) gsub(/\033\[[0-9;?]*[A-Za-z]/, "")
    sub(/\r+$/, "")
    lines++
    # Most lines hold no trace of a severe level, and need no parsing.
    error = ENVIRON["all_errors"] ||
        (tolower($0) ~ /er[ro]|fata|ftl|cri?t|alert|emerg|pani|severe|fail:|^<[0-9]|[ef][0-9]+ [0-9][0-9]:|level\\?" *: *[0-9]|"(s|priority)" *:/ &&
        is_error($0))
}
'

# Groups the errors by what is left of them without times, numbers, ids, paths and quoted names.
grouping='
error && matches($0, "log_ignore") { ignored++; next }
error && ++errors <= 20000 {
    key = substr($0, 1, 600)
    sub(/(Mon|Tue|Wed|Thu|Fri|Sat|Sun) /, "", key)
    sub(/(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[ -]+[0-9]/, "0", key)
    gsub(/[ "]\/[^ "]*| \047[^\047]*\047/, " _", key)
    # In steps, long runs first: one pattern for all hexadecimal ids takes quadratic time in mawk.
    gsub(/[0-9]+|[a-fA-F][a-fA-F][a-fA-F][a-fA-F][a-fA-F][a-fA-F][a-fA-F]+/, "#", key)
    gsub(/[a-fA-F]*#[#a-fA-Fx-]*/, "#", key)
    gsub(/ +/, " ", key)
    if (!(key in times)) {
        if (kinds == 1000) next
        kinds++
        sample[key] = substr($0, 1, 2000)
    }
    times[key]++
    grouped++
}
END {
    message = errors ? count(errors, "error") " (" (grouped < errors ? "at least " : "") count(kinds, "pattern") ")" : "no errors"
    scope = ENVIRON["scope"]
    sub(/LINES/, count(lines, "line"), scope)
    print (errors ? "warning " : "ok ") ENVIRON["name"] ": " message " in " scope (ignored ? "; " ignored " ignored" : "")
    while (shown++ < 15 && (key = largest(times)) != "") {
        print times[key] "x " sample[key]
        errors -= times[key]
        delete times[key]
    }
    if (errors) print count(errors, "more error") " not shown"
}
'

# Dropping NULs also makes the ASCII in UTF-16 readable.
clean() { tr -d '\000' | cut -b 1-65536; }

# The cursor is the time of the newest entry, which outlives rotation and vacuuming.
read_journal() {
    if ! command -v journalctl >/dev/null; then
        [ ! -d /run/systemd/system ] || need journalctl
        finish skipped "no journal: name log files with --var logs=PATH,PATH"
    fi
    need date
    export SYSTEMD_COLORS=0
    answer=$(within 5 journalctl --system --quiet --no-pager --lines=1 --output=short-unix 2>&1)
    case $?:$answer in
    0:) finish skipped "no journal: name log files with --var logs=PATH,PATH" ;;
    0:*) ;;
    137:*) finish unknown "journal: no answer in 5 s" ;;
    *ermission*) finish unknown "journal: access is denied: add this user to the group systemd-journal" ;;
    *) finish unknown "journal: cannot be read: $answer" ;;
    esac
    newest=$(within 5 journalctl --quiet --no-pager --lines=1 --output=short-unix |
        awk '/^[0-9]+\.[0-9]+ / { sub(/\./, "", $1); print $1; exit }')
    [ -n "$newest" ] || finish skipped "no journal: name log files with --var logs=PATH,PATH" "$answer"

    from=$((($(date +%s) - 86400) * 1000000)) scope="the last 24 hours"
    last=$(printf '%s\n' "$SQUADBUS_CURSOR" | awk '/^journal [1-9][0-9]*$/ && length($2) < 19 { print $2 }')
    if [ -n "$last" ] && [ "$last" -le "$newest" ]; then
        from=$((last + 1)) scope="the entries since the last audit"
    fi
    entries=
    if [ "$from" -le "$newest" ]; then
        entries=$({
            within 15 journalctl --quiet --no-pager --all --reverse --priority=err --output=short-iso \
                --since="@$(seconds "$from")" --until="@$(seconds "$newest")"
            printf '\nexit %s\n' "$?"
        } | tr -d '\000' | cut -b 1-1000 | awk '/^([0-9]|exit )/ { print; if (++n > 20000) exit }')
        case $entries in
        *"exit 0") ;;
        *"exit 137") finish unknown "journal: no answer in 15 s" ;;
        *) [ "$(printf '%s\n' "$entries" | awk 'END { print NR }')" -gt 20000 ] || finish unknown "journal: cannot be read"
            scope="$scope (only the newest 20000 were read)" ;;
        esac
    fi
    next_cursor="journal $newest"
    conclude "$(printf '%s\n' "$entries" | awk '/^[0-9]/ && NR <= 20000' |
        all_errors=1 name=journal scope=$scope compute "$levels$grouping")"
}

seconds() { printf '%s.%06d' $(($1 / 1000000)) $(($1 % 1000000)); }

# Says which kind of file $1 is, by its first bytes.
format_of() {
    case $(head -c 4 <"$1" | od -An -tx1) in
    " 1f 8b"*) echo gzip ;;
    " fd 37 7a 58" | " 28 b5 2f fd" | " 42 5a 68 3"? | " 04 22 4d 18" | " 50 4b 03 04" | " 4c 50 4b 53") echo other ;;
    *) echo text ;;
    esac
}

# use FILE: makes it the one that the functions below read, and sets its size.
use() {
    file=$1 format=$(format_of "$1")
    case $format in
    text) size=$(stat -L -c %s -- "$file") ;;
    gzip) within 3 gzip -t <"$file" && size=$(gzip -dc <"$file" | wc -c) ;;
    *) false ;;
    esac
}

# bytes FROM TO
bytes() {
    if [ "$format" = gzip ]; then
        gzip -dc <"$file" | tail -c "+$(($1 + 1))"
    else
        dd bs=65536 iflag=skip_bytes skip="$1" <"$file"
    fi | head -c $(($2 - $1))
}

# lines_from OFFSET: the lines that begin there or later, the last one ended even if it is half written.
lines_from() {
    if [ "$1" -gt 0 ]; then bytes $(($1 - 1)) "$size" | tail -n +2; else bytes 0 "$size"; fi | clean | awk 1
}

# fingerprint LENGTH: of the start and the end of the first LENGTH bytes.
fingerprint() {
    span=$(($1 < 65536 ? $1 : 65536))
    { bytes 0 "$span"; bytes $(($1 - span)) "$1"; } | md5sum | cut -c 1-32
}

continues() { [ "$size" -ge "$old_size" ] && [ "$(fingerprint "$old_size")" = "$old_print" ]; }

modified() { TZ=UTC0 stat -L -c %y -- "$1" | tr -cd '0-9.'; }

# not_before A B: compares two times from modified(), which have too many digits for a number.
not_before() { awk -v a="t$1" -v b="t$2" 'BEGIN { exit a < b }'; }

# The start of a half-written last line, which is read again next time, unless it already counts as an error.
resume_point() {
    span=$((size < 65536 ? size : 65536))
    half=$({ bytes $((size - span)) "$size"; echo; } | tail -n 1 | wc -c)
    half=$((half - 1))
    if [ "$half" -eq 65536 ] ||
        bytes $((size - half)) "$size" | clean | awk "$levels"'END { exit !error }'; then half=0; fi
    echo $((size - half))
}

# take OFFSET: spends the budget on the current file, newest bytes first, and sets where to start.
take() {
    start=$((size - $1 > budget ? size - budget : $1))
    unread=$((unread + start - $1)) budget=$((budget - size + start))
}

show_size() { compute 'BEGIN { print size(ARGV[1]) }' "$1"; }

read_file() {
    need dd md5sum od stat wc
    if [ ! -e "$log" ]; then
        folder=$log
        while [ "$folder" != "${folder%/*}" ] && [ ! -e "$folder" ]; do folder=${folder%/*}; done
        if [ -d "$folder" ] && ! stat -- "$folder/." >/dev/null; then denied "$folder"; fi
        finish unknown "$log: no such file"
    fi
    [ -f "$log" ] || finish unknown "$log: not a regular file"
    # Held open, so that a rotation during the audit cannot swap the file.
    command exec 3<"$log" || denied "$log"
    current=/proc/self/fd/3
    time=$(modified "$current") inode=$(stat -L -c %i "$current")
    [ "$(format_of "$current")" != gzip ] || need gzip
    use "$current" || case $format in
    gzip) finish unknown "$log: the gzip file is damaged, or too large to unpack in 3 s" ;;
    *) finish unknown "$log: not a text or gzip file" ;;
    esac
    cursor="file $inode $size $(resume_point) $(fingerprint "$size") $time"

    read -r _ old_inode old_size old_resume old_print old_time <<END
$(printf '%s\n' "$SQUADBUS_CURSOR" |
        awk 'NF == 6 && /^file [0-9]+ (0|[1-9][0-9]*) (0|[1-9][0-9]*) [0-9a-f]+ [0-9.]+$/ && $4 <= $3 && $3 < 1e18')
END
    budget=$((log_limit * 1048576)) unread=0 rotated=
    if [ -z "$old_time" ]; then
        budget=$((log_tail * 1048576)) scope="the whole file (LINES)"
        take 0
        [ "$unread" = 0 ] || scope="the last $log_tail MiB (LINES) of $(show_size "$size")" unread=0
    elif [ "$inode" = "$old_inode" ] && continues; then
        scope="the LINES since the last audit"
        take $((size == old_size ? size : old_resume))
        # An empty file leaves nothing to recognise, so it may have been filled and truncated meanwhile.
        [ "$old_size" != 0 ] || rotated=maybe
    else
        scope="the LINES since the log was rotated or rewritten; any between the last audit and then were not read"
        rotated=yes
        take 0
    fi

    # The arguments become FILE OFFSET for each rotated file with unread lines.
    set --
    current_start=$start current_size=$size current_format=$format found='' missed=''
    [ -z "$rotated" ] || for older in "$log"[._-][0-9]* "$log".old "${log%.*}".[0-9]*."${log##*.}"* \
        "${log%.*}"[_-]2[0-9][0-9][0-9]-[01]*."${log##*.}"*; do
        if [ ! -f "$older" ] || ! not_before "$(modified "$older")" "${old_time%.*}"; then continue; fi
        if [ ! -r "$older" ] || ! use "$older"; then
            missed="; $older could not be read"
            continue
        elif [ "$old_size" != 0 ] && continues; then
            found=yes
            take $((size == old_size ? size : old_resume))
        elif ! not_before "$old_time" "$(modified "$older")"; then
            take 0
        else
            continue
        fi
        set -- "$@" "$older" "$start"
    done
    if [ -n "$found" ] || { [ "$old_size" = 0 ] && [ $# -gt 0 ]; }; then
        scope="the LINES since the last audit, across a rotation"
    elif [ $# -gt 0 ]; then
        scope="the LINES of the log and its newer rotated files; some since the last audit may not have been read"
    fi
    [ "$unread" = 0 ] || scope="$scope; $(show_size "$unread") more went unread, over the log_limit of $log_limit MiB"

    # shellcheck disable=SC2034 # finish prints it
    next_cursor=$cursor
    conclude "$({
        while [ $# -gt 0 ]; do
            use "$1" && lines_from "$2"
            shift 2
        done
        file=$current size=$current_size format=$current_format
        lines_from "$current_start"
    } | name=$(printf %s "$log" | tr '\n' ' ') scope=$scope$missed compute "$levels$grouping")"
}

denied() {
    case $(stat -L -c %A:%G -- "$1") in
    *:root | *:UNKNOWN | ????-*) finish unknown "$log: access is denied, and there is no group to join: run as its owner" ;;
    *) finish unknown "$log: access is denied: add this user to the group $(stat -L -c %G -- "$1")" ;;
    esac
}

export all_errors=
if [ -z "$log" ]; then read_journal; else read_file; fi

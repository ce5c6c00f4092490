# shellcheck shell=sh disable=SC2016,SC2154
# Errors in a log file, in the files that a glob matches, or in the journal, since the last audit.

: "${log:=}" "${log_tail:=4}" "${log_limit:=16}" "${SQUADBUS_CURSOR:=}"
# The lead cannot know this host's home.
case $log in \~/*) log=$HOME/${log#??} ;; esac
positives log_tail log_limit
patterns log_ignore log_errors
need cut head tail timeout tr

#include log-levels.sh

# Groups the errors by what is left of them without times, numbers, ids, paths and quoted names.
grouping='
error && matches($0, "log_ignore") { ignored++; next }
level == "fatal" { fatal++ }
error && (++errors <= 20000 || (level == "fatal" && fatal <= 1000)) {
    key = substr($0, 1, 600)
    sub(/(Mon|Tue|Wed|Thu|Fri|Sat|Sun) /, "", key)
    sub(/(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[ -]+[0-9]/, "0", key)
    gsub(/[ "]\/[^ "]*| \047[^\047]*\047/, " _", key)
    # In steps, long runs first: one pattern for all hexadecimal ids takes quadratic time in mawk.
    gsub(/[0-9]+|[a-fA-F][a-fA-F][a-fA-F][a-fA-F][a-fA-F][a-fA-F][a-fA-F]+/, "#", key)
    gsub(/[a-fA-F]*#[#a-fA-Fx-]*/, "#", key)
    gsub(/ +/, " ", key)
    if (!(key in times)) {
        if (kinds >= (level == "fatal" ? 1100 : 1000)) next
        kinds++
        sample[key] = substr($0, 1, 2000)
    }
    times[key]++
    # Fatal lines are shown first.
    rank[key] += level == "fatal" ? 1e6 : 1
    grouped++
}
END {
    # A few odd lines must not make a known format unknown, so the verdict is kept for the next audit.
    format = ENVIRON["format_was"]
    if (judged && format != "known") format = 4 * known >= judged ? "known" : "unknown"
    is_unknown = format == "unknown" && ENVIRON["log_errors"] == ""
    scope = ENVIRON["scope"]
    sub(/LINES/, count(lines, "line"), scope)
    message = count(errors, "error") (fatal ? ", " fatal " fatal" : "") " (" (grouped < errors ? "at least " : "") count(kinds, "pattern") ")"
    message = (errors ? message " in " : !is_unknown ? "no errors in " : lines ? "cannot judge " : "nothing to judge in ") scope (ignored ? "; " ignored " ignored" : "")
    if (is_unknown) message = message "; its format is not known: set log_errors to a pattern of its error lines"
    # Without new lines, nothing can have been missed.
    state = fatal ? "critical" : errors ? "warning" : !is_unknown ? "ok" : lines ? "unknown" : "skipped"
    if (!errors && ENVIRON["has_gap"] != "") state = "unknown"
    print (format == "" ? "new" : format), state, ENVIRON["name"] ": " message
    while (shown++ < 15 && (key = largest(rank)) != "") {
        print times[key] "x " sample[key]
        errors -= times[key]
        delete rank[key]
    }
    if (errors) print count(errors, "more error") " not shown"
}
'

# Dropping NULs also makes the ASCII in UTF-16 readable.
clean() { tr -d '\000' | cut -b 1-65536; }

# journal_entries PRIORITY: those from $from to $newest, and then journalctl's exit status.
journal_entries() {
    {
        within 15 journalctl --quiet --no-pager --all --reverse --priority="$1" --output=short-iso \
            --since="@$(seconds "$from")" --until="@$(seconds "$newest")"
        printf '\nexit %s\n' "$?"
    } | tr -d '\000' | cut -b 1-1000 | awk '/^([0-9]|exit )/ { print; if (++n > 20000) exit }'
}

# The cursor is the time of the newest entry, which outlives rotation and vacuuming.
read_journal() {
    [ -d /run/systemd/system ] || { command -v journalctl >/dev/null && { [ -d /run/log/journal ] || [ -d /var/log/journal ]; }; } ||
        finish skipped "no journal: name log files with --var logs=PATH,PATH"
    need journalctl date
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
        entries=$(journal_entries err)
        case $entries in
        *"exit 0") ;;
        *"exit 137") finish unknown "journal: no answer in 15 s" ;;
        *) [ "$(printf '%s\n' "$entries" | awk 'END { print NR }')" -gt 20000 ] || finish unknown "journal: cannot be read"
            scope="$scope (only the newest 20000 were read)" ;;
        esac
    fi
    next_cursor="journal $newest"
    # The entries do not show their priority, so the fatal ones are fetched again, and marked with "!".
    report=$({
        case $entries in [0-9]*) journal_entries crit ;; esac
        printf 'all\n%s\n' "$entries"
    } | awk '$0 == "all" { all = 1 } !all { fatal[$0] } all && /^[0-9]/ && ++n <= 20000 { print ($0 in fatal ? "!" : "") $0 }' |
        is_journal=1 format_was=known name=journal scope=$scope compute "$(compile_formats)$levels$grouping")
    conclude "${report#* }"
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

# A CR ends a line as an LF does. CRLF then leaves a blank line, and blank lines are passed over.
text_from() { bytes "$1" "$size" | tr '\r' '\n'; }

# lines_from OFFSET: the lines that begin there or later, the last one ended even if it is half written.
lines_from() {
    if [ "$1" -gt 0 ]; then text_from $(($1 - 1)) | tail -n +2; else text_from 0; fi | clean | awk 1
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
    half=$({ text_from $((size - span)); echo; } | tail -n 1 | wc -c)
    half=$((half - 1))
    if [ "$half" -eq 0 ] || [ "$half" -eq 65536 ] ||
        bytes $((size - half)) "$size" | clean | compute "$formats$levels"'END { exit !error }'; then half=0; fi
    echo $((size - half))
}

# take OFFSET: spends the budget on the current file, newest bytes first, and sets where to start.
take() {
    start=$((size - $1 > budget ? size - budget : $1))
    unread=$((unread + start - $1)) budget=$((budget - size + start))
}

show_size() { compute 'BEGIN { print size(ARGV[1]) }' "$1"; }

# list_rotated LOG: sets $rotated_files to the files that the log may have been rotated to, one on each line.
list_rotated() {
    rotated_files=
    set +f
    for older in "$1"[._-][0-9]* "$1".old "${1%.*}".[0-9]*."${1##*.}"* "${1%.*}"[_-]2[0-9][0-9][0-9]-[01]*."${1##*.}"*; do
        [ ! -f "$older" ] || rotated_files=$rotated_files$older$newline
    done
}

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

    read -r _ old_inode old_size old_resume old_print old_time format_was <<END
$(printf '%s\n' "$SQUADBUS_CURSOR" |
        awk '/^file [0-9]+ (0|[1-9][0-9]*) (0|[1-9][0-9]*) [0-9a-f]+ [0-9.]+( [a-z]+)?$/ && $4 <= $3 && $3 < 1e18')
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
        rotated=yes has_gap=yes
        take 0
    fi

    # The arguments become FILE OFFSET for each rotated file with unread lines.
    set --
    current_start=$start current_size=$size current_format=$format found='' missed=''
    [ -z "$rotated" ] || list_rotated "$log"
    IFS=$newline
    set -f
    for older in ${rotated:+$rotated_files}; do
        unset IFS
        if [ ! -f "$older" ] || ! not_before "$(modified "$older")" "${old_time%.*}"; then continue; fi
        if [ ! -r "$older" ] || ! use "$older"; then
            missed="; $older could not be read"
            continue
        elif [ "$old_size" = 0 ] && [ "$size" = 0 ] && [ "$rotated" = yes ]; then
            found=yes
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
    unset IFS
    if [ -n "$found" ] || { [ "$old_size" = 0 ] && [ $# -gt 0 ]; }; then
        scope="the LINES since the last audit, across a rotation" has_gap=
    elif [ $# -gt 0 ]; then
        scope="the LINES of the log and its newer rotated files; some since the last audit may not have been read"
    fi
    [ "$unread" = 0 ] || scope="$scope; $(show_size "$unread") more went unread, over the log_limit of $log_limit MiB"
    [ "$unread$missed" = 0 ] || has_gap=yes

    report=$({
        while [ $# -gt 0 ]; do
            use "$1" && lines_from "$2"
            shift 2
        done
        file=$current size=$current_size format=$current_format
        lines_from "$current_start"
    } | name=$(printf %s "$log" | tr '\n' ' ') scope=$scope$missed format_was=$format_was \
        compute "$formats$levels$grouping")
    next_cursor="$cursor ${report%% *}"
    conclude "${report#* }"
}

# Each file is read as a log of its own. The cursor holds "ID CURSOR;" for each, where ID is a hash of the path.
read_glob() {
    need md5sum
    glob=$log cursors=$SQUADBUS_CURSOR left_out=$newline IFS=
    # shellcheck disable=SC2086 # it is a glob, and IFS is empty
    set -- $glob
    unset IFS
    # A rotated file is read together with its log.
    for log; do
        list_rotated "$log"
        left_out=$left_out$rotated_files
    done
    for log; do
        shift
        case $left_out in *"$newline$log$newline"*) ;; *) [ ! -f "$log" ] || set -- "$@" "$log" ;; esac
    done
    [ $# -gt 0 ] || finish unknown "$glob: no file that this user can see matches"
    [ $# -le 100 ] || finish unknown "$glob: $# files match, and the limit is 100"

    reports='' new_cursors=''
    for log; do
        id=$(printf %s "$log" | md5sum) id=${id%"${id#????????????}"} SQUADBUS_CURSOR=
        case $cursors in *"$id "*) SQUADBUS_CURSOR=${cursors#*"$id "} SQUADBUS_CURSOR=${SQUADBUS_CURSOR%%;*} ;; esac
        report=$(read_file)
        status=$?
        reports="$reports$newline|$status $report"
        # An unknown file outranks this warning, so the broker learns of it from the start of the cursor.
        [ "$status" != 1 ] || new_cursors="new-errors;${new_cursors#new-errors;}"
        case $report in *"${newline}squadbus-cursor: "*) SQUADBUS_CURSOR=${report##*squadbus-cursor: } ;; esac
        new_cursors="$new_cursors$id $SQUADBUS_CURSOR;"
    done
    # shellcheck disable=SC2034 # finish prints it
    next_cursor=$new_cursors
    conclude "$(printf '%s\n' "$reports" | glob=$glob compute '
    BEGIN { split("ok warning critical unknown", states, " "); states[78] = "skipped"; state = "ok" }
    /^(squadbus-cursor: |$)/ { next }
    /^[|]/ {
        level = states[substr($1, 2) + 1]
        state = worse(state, level)
        sub(/^[^ ]+ /, "")
        files++
        shown = 0
        total[level]++
        # The first file of each severity is named, so that unknown files cannot crowd out new errors.
        if (level !~ /ok|skipped/ && (++troubled <= 3 || total[level] == 1)) summary[level] = summary[level] "; " $0
        $0 = level ": " $0
    }
    ++shown <= 6 { evidence[level] = evidence[level] "\n" $0 }
    END {
        message = total["skipped"] ? "nothing to judge in " total["skipped"] " of " : "no errors in "
        message = troubled ? troubled " of " count(files, "file") " with problems" : message count(files, "file")
        print state, ENVIRON["glob"] ": " message summary["critical"] summary["unknown"] summary["warning"] \
            evidence["critical"] evidence["warning"] evidence["unknown"] evidence["skipped"] evidence["ok"]
    }')"
}

denied() {
    case $(stat -L -c %A:%G -- "$1") in
    *:root | *:UNKNOWN | ????-*) finish unknown "$log: access is denied, and there is no group to join: run as its owner" ;;
    *) finish unknown "$log: access is denied: add this user to the group $(stat -L -c %G -- "$1")" ;;
    esac
}

export is_journal='' has_gap=''
[ -n "$log" ] || read_journal
formats=$(compile_formats)
case $log in *[*?[]*) [ -e "$log" ] || read_glob ;; esac
read_file

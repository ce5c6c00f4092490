# shellcheck shell=sh disable=SC2016
# One URL: its status, text, response time and certificate expiry, or whether a TCP port answers.

: "${url:=}" "${url_warning:=2}" "${url_timeout:=10}" "${cert_warning:=14}" "${cert_critical:=3}"
[ -n "$url" ] || finish skipped "no URLs to check: name them with --var urls=A,B"
numbers url_warning cert_warning cert_critical
positives url_timeout
lists url_expect

# The URL as it is shown. A password may hold any character, also those that make the URL invalid.
name=$(url=$url awk 'BEGIN {
    rest = ENVIRON["url"]
    if (match(rest, /^[A-Za-z]+:\/\//)) {
        shown = substr(rest, 1, RLENGTH)
        rest = substr(rest, RLENGTH + 1)
    }
    if (rest ~ /^([^\/?#:@]*|\[[^\/]*\])(:[0-9]+)?([\/?#]|$)/) hidden = 0
    else if (rest ~ /^[^\/?#]*@[^@]*$/ || rest !~ /^[^\/?#]*@[^\/?#@]*\//) hidden = sub(/^.*@/, "***@", rest)
    else hidden = sub(/^[^\/?#]*@/, "***@", rest)
    if (!hidden && rest ~ /^[^\/?#:\[]*:[0-9]*[^0-9\/?#]/) sub(/:.*/, ":***", rest)
    while (match(tolower(rest), /[?&;][a-z_-]*(pass|password|passwd|pwd|secret|token|key|signature)=/)) {
        shown = shown substr(rest, 1, RSTART + RLENGTH - 1) "***"
        rest = substr(rest, RSTART + RLENGTH)
        sub(/^[^&]*/, "", rest)
    }
    print shown rest
}')

# check_port HOST PORT. Every server has bash or BusyBox, whose nc comes in two kinds.
check_port() {
    need timeout
    case $1 in '' | -* | *[!A-Za-z0-9._:%-]*) set -- "$1" '' ;; esac
    case $2 in '' | 0* | *[!0-9]* | ??????*) false ;; *) [ "$2" -le 65535 ] ;; esac ||
        finish unknown "$name is not valid: write tcp://HOST:PORT"
    if command -v bash >/dev/null; then
        set -- bash -c ': <>"/dev/tcp/$0/$1"' "$1" "$2"
    else
        need nc
        case $(nc -h 2>&1) in *-z*) set -- nc -v -z "$1" "$2" ;; *) set -- nc "$1" "$2" -e /bin/sh -c : ;; esac
    fi
    answer=$(within "$url_timeout" "$@" 2>&1 </dev/null)
    case $? in
    0) finish ok "$name accepts connections" ;;
    137) finish unknown "$name timed out after $url_timeout s" ;;
    *) answer=${answer%%"$newline"*} && finish critical "$name is down: ${answer##*: }" ;;
    esac
}

# A fragment is never sent to the server, so it can carry the text that the page must hold.
text=
case $url in *\#text=?*)
    need grep
    text=$(text=${url##*\#text=} awk 'BEGIN {
        for (text = ENVIRON["text"]; match(text, /%[2-9A-Fa-f][0-9A-Fa-f]/); text = substr(text, RSTART + 3)) {
            high = index("123456789abcdef", tolower(substr(text, RSTART + 1, 1)))
            low = index("123456789abcdef", tolower(substr(text, RSTART + 2, 1)))
            printf "%s%c", substr(text, 1, RSTART - 1), 16 * high + low
        }
        print text
    }')
    url=${url%\#text=*}
    ;;
esac

case $url in
[Tt][Cc][Pp]://*)
    [ -z "$text" ] || finish unknown "$name is not valid: only a page can hold a text"
    address=${url#*://} address=${address%/}
    machine=${address%:*} machine=${machine#\[}
    check_port "${machine%]}" "${address##*:}"
    ;;
*[[:space:]\"\\]*) finish unknown "$name is not a valid URL: percent-encode its spaces, quotes and backslashes" ;;
[Hh][Tt][Tt][Pp]://?* | [Hh][Tt][Tt][Pp][Ss]://?*) ;;
*) finish unknown "$name is not a valid URL: it must start with http://, https:// or tcp://" ;;
esac
need curl date

set --
if [ -n "${url_cacert:-}" ]; then
    [ -r "$url_cacert" ] || finish unknown "$name was not checked: cannot read url_cacert, $url_cacert"
    set -- --cacert "$url_cacert"
fi
# A proxy would answer for its own loopback.
direct=${no_proxy:-${NO_PROXY:-}}
[ "$direct" = '*' ] || direct="localhost,127.0.0.1,::1${direct:+,$direct}"

# fetch PAGE_FILE OPTION... The URL goes through standard input to keep its password out of the process list.
fetch() {
    printf 'url = "%s"\n' "$url" | curl --disable --config - --silent --show-error --verbose --globoff \
        --proto =http,https --location --max-redirs 10 --max-time "$url_timeout" --noproxy "$direct" \
        --user-agent squadbus-audit --output "$@" --write-out \
        '\nresult %{http_code} %{time_total} %{time_connect} %{time_starttransfer} %{num_redirects} %{remote_ip}\n' 2>&1
    echo "exit $?"
}

conclude "$(if [ -z "$text" ]; then
    fetch /dev/null "$@"
else
    { found=$(fetch /proc/self/fd/4 "$@" 4>&1 >&3 | grep -c -F -e "$text"); } 3>&1
    echo "found $found"
fi | name=$name text=$text now=$(date +%s) compute '
/^found / { lacks_text = !$2 }
{ sub(/\r$/, "") }
/^< HTTP\// || tolower($0) ~ /^< (server|content-type|retry-after):/ { evidence = evidence "\n" substr($0, 3) }
/^curl: \(/ { cause = $0; sub(/^[^)]*\) /, "", cause) }
/^result / { status = $2; seconds = $3; connect = $4; first_byte = $5; redirects = $6; peer = $7 }
/^exit / { code = $2 }
/^\*[ \t]+expire date: / {
    # OpenSSL writes "Jan  2 03:04:05 2030 GMT", GnuTLS "Wed, 02 Jan 2030 03:04:05 GMT".
    split($4 ~ /,/ ? $6 " " $5 " " $7 " " $8 : $4 " " $5 " " $7 " " $6, part, /[ :]/)
    month = (index("JanFebMarAprMayJunJulAugSepOctNovDec", part[1]) + 2) / 3
    left = epoch_day(part[3], month, part[2]) + (3600 * part[4] + 60 * part[5] + part[6] - ENVIRON["now"]) / 86400
    if (expiry == "" || left < days) {
        days = left
        expiry = sprintf("%d-%02d-%02d", part[3], month, part[2])
    }
}
END {
    name = ENVIRON["name"]
    if (code == 28) {
        state = status >= 500 ? "critical" : "unknown"
        message = (status > 0 ? "answered " status " but " : "") "timed out after " ENVIRON["url_timeout"] " s"
    } else if (code == 60) {
        state = "critical"
        message = "has a bad certificate: " cause
    } else if (code ~ /^(1|6|7|8|16|18|35|47|52|55|56|92)$/) {
        state = "critical"
        message = (status > 0 ? "answered " status " but failed: " : "is down: ") cause
    } else if (code != 0) {
        state = "unknown"
        message = "was not checked: " (cause == "" ? "curl exited with status " code : cause)
    } else {
        state = status >= 500 ? "critical" : status >= 400 ? "warning" : "ok"
        message = sprintf("answered %d in %.0f ms", status, 1000 * seconds)
        if (redirects) message = message " after " count(redirects, "redirect")
        if (ENVIRON["url_expect"] ~ "(^|[ ,])" status "([ ,]|$)") state = "ok"
        if (lacks_text) {
            state = "critical"
            message = message ", without the text \"" ENVIRON["text"] "\""
        }
        if (seconds >= ENVIRON["url_warning"] + 0) {
            state = worse(state, "warning")
            message = message ", slower than " ENVIRON["url_warning"] " s"
        }
        if (expiry != "") {
            if (days < ENVIRON["cert_warning"] + 0) state = worse(state, "warning")
            if (days < ENVIRON["cert_critical"] + 0) state = "critical"
            message = message "; its certificate expires in " count(int(days), "day") ", on " expiry
        } else if (tolower(name) ~ /^https/) message = message "; this curl does not tell when its certificate expires"
        evidence = evidence sprintf("\n%s: connected after %.0f ms, first byte after %.0f ms", peer, 1000 * connect, 1000 * first_byte)
    }
    print state, name, message evidence
}')"

# shellcheck shell=sh disable=SC2016
# Listening ports. Only the user knows which belong, so they are judged only against the user's lists.

lists ports_required ports_allowed
need sort
[ -r /proc/net/tcp ] || finish unknown "cannot read /proc/net/tcp"

# Prints "PROTOCOL PORT ADDRESS". The kernel writes addresses as 32-bit words in the machine's byte order.
read_tables() {
    for table in tcp tcp6 udp udp6; do
        [ ! -r "/proc/net/$table" ] || set -- "$@" "/proc/net/$table"
    done
    awk -v order="$(printf '\001\000' | od -An -tu2)" '
    function number(hex,    i, n) {
        for (i = 1; i <= length(hex); i++) n = 16 * n + index("123456789ABCDEF", substr(hex, i, 1))
        return n
    }
    function address(hex,    i, n, byte, text) {
        n = length(hex) / 2
        for (i = 0; i < n; i++) byte[i] = number(substr(hex, 2 * (order == 1 ? i + 3 - 2 * (i % 4) : i) + 1, 2))
        for (i = 0; i < n; i += 2) text = text sprintf(":%x", 256 * byte[i] + byte[i + 1])
        if (n == 4 || text ~ /^:0:0:0:0:0:ffff:/) return byte[n - 4] "." byte[n - 3] "." byte[n - 2] "." byte[n - 1]
        if (!sub(/:0(:0)+$/, "::", text)) sub(/:0(:0)+:/, "::", text)
        return "[" (text ~ /^::/ ? text : substr(text, 2)) "]"
    }
    { protocol = substr(FILENAME, length("/proc/net/") + 1, 3) }
    $4 == (protocol == "tcp" ? "0A" : "07") {
        split($2, socket, ":")
        print protocol, number(socket[2]), address(socket[1])
    }' "$@"
}

# Prints the same. Reading /proc/net/tcp makes the kernel walk all its connections, which `ss` avoids.
ask_ss() {
    sockets=$(ss -Hlntu) || return
    while read -r protocol _ _ _ socket _; do
        address=${socket%:*}
        address=${address%\%*}
        case $address in
        '') continue ;;
        \*) address='[::]' ;;
        \[::ffff:*.*) address=${address#*ffff:} address=${address%]} ;;
        esac
        echo "$protocol ${socket##*:} $address"
    done <<END
$sockets
END
}

command -v ss >/dev/null || need od
conclude "$({ ask_ss || read_tables; } | sort -u -k1,1 -k2,2n -k3 | compute '
BEGIN {
    wanted = split(ENVIRON["ports_required"], required, ",")
    for (i = split(ENVIRON["ports_allowed"] "," ENVIRON["ports_required"], list, ","); i; i--) allowed[list[i] + 0]
}
{ evidence = evidence "\n" $1 " " $3 ":" $2 }
$1 != "tcp" { next }
!listening[$2]++ { total++ }
$3 !~ /^(127\.|\[::1\])/ && !seen[$2]++ {
    if (++exposed <= 12) names = names (exposed > 1 ? ", " : ": ") $2
    if (ENVIRON["ports_allowed"] != "" && !($2 in allowed)) extra = extra ", " $2
}
END {
    for (i = 1; i <= wanted; i++) if (!((required[i] + 0) in listening)) missing = missing ", " (required[i] + 0)
    if (missing != "") message = "nothing listens on " substr(missing, 3) "; "
    if (extra != "") message = message "open but not in ports_allowed: " substr(extra, 3) "; "
    message = message count(total, "TCP port") " listening, " (exposed + 0) " beyond loopback" names
    print (missing != "" ? "critical" : extra != "" ? "warning" : "ok"), message (exposed > 12 ? ", ..." : "") evidence
}')"

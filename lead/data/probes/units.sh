# shellcheck shell=sh disable=SC2016
# Failed systemd units.

: "${units_timeout:=10}"
positives units_timeout
patterns units_ignore units_critical
[ -d /run/systemd/system ] || finish skipped "systemd is not running"
need systemctl timeout

listing=$(SYSTEMD_COLORS=0 within "$units_timeout" \
    systemctl list-units --state=failed --plain --full --no-legend --no-pager 2>&1)
case $? in
0) ;;
137) finish unknown "systemd did not answer in $units_timeout s" ;;
*) finish unknown "cannot list systemd units: $listing" ;;
esac

conclude "$(printf '%s\n' "$listing" | compute '
BEGIN { state = "ok" }
$3 != "failed" { next }
matches($1, "units_ignore") { ignored++; next }
{
    state = worse(state, matches($1, "units_critical") ? "critical" : "warning")
    if (++failed <= 5) names = names (failed > 1 ? ", " : ": ") $1
    $1 = $1
    evidence = evidence "\n" $0
}
END {
    message = failed ? count(failed, "failed unit") names (failed > 5 ? ", ..." : "") : "no failed units"
    print state, message (ignored ? " (" ignored " ignored)" : "") evidence
}')"

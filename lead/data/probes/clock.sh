# shellcheck shell=sh disable=SC2016
# Clock synchronisation: from chrony, which knows the offset, or else the kernel's flag through systemd.

: "${clock_warning:=1}" "${clock_critical:=60}" "${clock_timeout:=5}"
numbers clock_warning clock_critical
positives clock_timeout
need timeout

answer=
if command -v chronyc >/dev/null; then
    answer=$(within "$clock_timeout" chronyc -n tracking 2>&1)
    case $? in
    137) finish unknown "chrony did not answer in $clock_timeout s" ;;
    0) conclude "$(printf '%s\n' "$answer" | compute '
        { evidence = evidence "\n" $0 }
        /^System time/ { offset = $4; direction = $6 }
        /^Leap status/ { leap = $4 }
        END {
            if (leap == "") print "unknown cannot read the answer of chronyc" evidence
            else if (leap == "Not") print "warning the clock is not synchronised: chrony has no source" evidence
            else printf "%s the clock is %.3f s %s of NTP time%s\n", grade(offset + 0, "clock"), offset, direction, evidence
        }')" ;;
    esac
fi

[ -d /run/systemd/system ] || finish skipped "no time service to ask: neither chrony nor systemd is running" "$answer"
need timedatectl

answer=$(within "$clock_timeout" timedatectl show -p NTP -p NTPSynchronized -p Timezone 2>&1)
case $?:$answer in
137:*) finish unknown "timedatectl did not answer in $clock_timeout s" ;;
0:*NTPSynchronized=yes*) finish ok "the clock is synchronised" "$answer" ;;
0:*NTP=yes*) finish warning "the clock is not synchronised, although NTP is on" "$answer" ;;
0:*NTP=no*) finish warning "the clock is not synchronised: NTP is off" "$answer" ;;
# A minimal server has systemd without D-Bus.
*"connect to"*"bus"*"No such file"*) finish skipped "no time service to ask: timedatectl needs D-Bus" "$answer" ;;
*) finish unknown "cannot ask timedatectl: $answer" ;;
esac

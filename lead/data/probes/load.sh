# shellcheck shell=sh disable=SC2016
# Load average per CPU. A burst is no fault, and neither is a load that has already passed.

: "${load_warning:=2}" "${load_critical:=16}"
numbers load_warning load_critical
[ -r /proc/loadavg ] || finish unknown "cannot read /proc/loadavg"

# The load is the whole machine's, so every CPU counts, not just those open to this process.
conclude "$(compute '
FILENAME == "/proc/stat" { cpus += /^cpu[0-9]/; next }
{
    if (!cpus) cpus = 1
    recent = ($1 < $2 ? $1 : $2) / cpus
    state = recent >= ENVIRON["load_warning"] + 0 ? "warning" : "ok"
    if (grade(recent, "load") == "critical" && grade($3 / cpus, "load") == "critical") state = "critical"
    printf "%s load is %s, %s, %s over 1, 5, 15 minutes on %s\n", state, $1, $2, $3, count(cpus, "CPU")
    split($4, threads, "/")
    print threads[1] " of " threads[2] " threads are runnable"
    split("cpu io memory", resource, " ")
    for (i = 1; i <= 3; i++)
        if ((getline < ("/proc/pressure/" resource[i])) > 0)
            print "waiting for " resource[i] ": " substr($4, 8) "% of the last 5 minutes"
}' /proc/stat /proc/loadavg)"

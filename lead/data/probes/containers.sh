# shellcheck shell=sh disable=SC2016,SC2154
# Docker's and Podman's containers: state, health, restarts, memory and the age of their images.

#include cgroup.sh

: "${containers_engines:=docker,podman,root-podman}"
: "${containers_restarts:=3}" "${containers_memory:=90}" "${containers_image_days:=365}" "${containers_timeout:=8}"
positives containers_restarts containers_image_days containers_timeout
percentages containers_memory
patterns containers_ignore
need date head id timeout
is_engines() {
    rest=$value,
    while [ -n "$rest" ]; do
        case ${rest%%,*} in docker | podman | root-podman) rest=${rest#*,} ;; *) return 1 ;; esac
    done
}
accept is_engines 'some of docker,podman,root-podman' containers_engines

is_wanted() { case ,$containers_engines, in *,"$1",*) command -v "${1#root-}" >/dev/null ;; *) false ;; esac; }

# Docker's client takes long to start, and has nobody to ask without a socket or a setting. A script of that
# name may lead anywhere.
docker_used() {
    [ -n "${DOCKER_HOST:-}${DOCKER_CONTEXT:-}" ] || [ -e /var/run/docker.sock ] ||
        [ -e "${DOCKER_CONFIG:-$HOME/.docker}/contexts" ] || [ "$(head -c 2 "$(command -v docker)")" = '#!' ]
}

# Podman has no daemon, and asking it anything creates its storage. One that was never used is left alone.
podman_used() {
    data=${XDG_DATA_HOME:-$HOME/.local/share} config=${XDG_CONFIG_HOME:-$HOME/.config}
    [ "$user" != 0 ] || data=/var/lib config=/etc
    [ -n "${CONTAINER_HOST:-}${CONTAINERS_STORAGE_CONF:-}" ] ||
        [ -d "$data/containers/storage" ] || [ -f "$config/containers/storage.conf" ]
}

# Only root can see root's containers. These folders show that there may be some.
root_podman_is_closed() {
    [ "$user" != 0 ] && [ -z "${CONTAINER_HOST:-}" ] && { [ -d /run/libpod ] || [ -d /var/lib/containers/storage ]; }
}

# process_is_gone ID PID. An engine whose monitor was killed too goes on listing the container as up. The pid
# means nothing here if the engine is on another machine, so the engine must also find no process.
process_is_gone() {
    [ "$2" != 0 ] || return
    if read -r process <"/proc/$2/stat"; then
        case ${process##*) } in [!ZX]*) return 1 ;; esac
    fi
    processes=$(within "$containers_timeout" "$engine" top "$1")
    case $?:$processes in 137:*) false ;; *) ! printf '%s\n' "$processes" | awk 'NR > 1 && !/<defunct>/ { n++ } END { exit !n }' ;; esac
}

# ask KIND ARGUMENT...: prints the engine's answer, or a record of why there is none.
ask() {
    kind=$1
    shift
    answer=$(within "$containers_timeout" "$engine" "$@" 2>&1)
    case $?:$kind:$answer in
    # A container may go between the listing and the inspection.
    0:* | *:container:*[Nn]"o such "[co]*) printf '%s\n' "$answer" && return ;;
    137:*) echo "failed|$engine did not answer in $containers_timeout s" ;;
    *"ermission denied"*[Dd]"ocker "[dA]*) echo "failed|access to $engine is denied: add this user to the group docker" ;;
    *:status:*"Cannot connect to"* | *:status:*"failed to connect to the docker API"*)
        echo "absent|$engine is installed, but no engine is running" ;;
    *) printf '%s\n' "$answer" | awk -v engine="$engine" 'END { print "failed|" engine " failed: " $0 }' ;;
    esac
    return 1
}

survey() {
    listing=$(ask status ps --all --no-trunc --format 'status|{{.ID}}|{{.Status}}')
    answered=$?
    printf '%s\n' "$listing"
    [ "$answered" = 0 ] || return
    echo "engine|$engine"
    ids=$(printf '%s\n' "$listing" | awk -F'|' '$1 == "status" { print $2 }')
    [ -n "$ids" ] || return
    ask unhealthy ps --no-trunc --filter health=unhealthy --format 'unhealthy|{{.ID}}' || return
    ask image images --no-trunc --format 'image|{{.ID}}|{{.Repository}}:{{.Tag}}|{{.CreatedAt}}' || return

    format='container|{{.ID}}|{{.State.Pid}}|{{.Name}}|{{.State.Status}}|{{.State.ExitCode}}'
    format="$format|{{.State.OOMKilled}}|{{.RestartCount}}|{{.Image}}|{{.Config.Image}}"
    # shellcheck disable=SC2086 # one argument for each id
    ask container container inspect --format "$format" $ids | while IFS='|' read -r kind id rest; do
        # The engines' own statistics take seconds to sample. A remote engine's pid fails the match on the id.
        [ "$kind" != container ] ||
            cgroup_memory "${rest%%|*}" | awk -v id="$id" 'index($3, id) { print "memory|" id "|" $1 "|" $2 }'
        case $kind:$rest in container:*\|running\|*) ! process_is_gone "$id" "${rest%%|*}" || echo "gone|$id" ;; esac
        printf '%s\n' "$kind|$id${rest:+|$rest}"
    done
}

used='' absent='' closed=''
if is_wanted docker; then
    docker_used && used=docker || absent="; docker is installed, but no engine is running"
fi
! command -v podman >/dev/null || user=$(id -u)
if is_wanted podman; then
    podman_used && used="$used podman" || absent="$absent; podman is installed, but this user has never used it"
fi
if is_wanted root-podman && root_podman_is_closed; then
    closed="root's podman may not be read: audit as root, set CONTAINER_HOST, or take root-podman out of containers_engines"
fi
[ -n "$used$closed" ] || finish skipped "no container engine$absent"

conclude "$({
    for engine in $used; do survey; done
    [ -z "$closed" ] || echo "failed|$closed"
} | now=$(date +%s) compute '
function fault(severity, text) {
    level = worse(level, severity)
    faults = faults (faults == "" ? "" : ", ") text
}
BEGIN { FS = "|"; state = "ok" }
{ gsub(/[|]sha256:/, "|") }
$1 == "absent" { absent = absent "; " $2 }
$1 == "failed" { state = worse(state, "unknown"); summary["unknown"] = summary["unknown"] substr($0, 8) "; " }
$1 == "engine" { engines = engines (engines == "" ? "" : " and ") $2 }
$1 == "status" { status[$2] = $3 }
$1 == "unhealthy" { unhealthy[$2] }
$1 == "gone" { gone[$2] }
$1 == "memory" { used[$2] = $3; limit[$2] = $4 }
$1 == "image" {
    tagged[$3] = $2
    untagged += $3 ~ /^<none>/
    split($4, day, /[- ]/)
    # Reproducible builds carry a fixed date, 1970 or 1980, which says nothing of their age.
    if (day[1] > 2000) age[$2] = int(ENVIRON["now"] / 86400) - epoch_day(day[1], day[2] + 0, day[3])
}
# Where docker is an alias of podman, each container comes twice.
$1 == "container" && !seen[$2]++ {
    name = $4
    sub(/^\//, "", name)
    if (matches(name, "containers_ignore")) { ignored++; next }
    total++
    level = "ok"
    faults = memory = ""
    if ($5 == "restarting" || $5 == "dead") fault("critical", "is " $5)
    else if ($2 in gone) fault("critical", "is listed as up, but its process is gone")
    else if ($5 == "paused") fault("warning", "is paused")
    else if ($5 == "running") {
        running++
        if ($2 in unhealthy) fault("critical", "is unhealthy")
        if ($2 in limit) {
            percent = int(100 * used[$2] / limit[$2])
            memory = ", " size(used[$2]) " of " size(limit[$2])
            if (percent >= ENVIRON["containers_memory"] + 0) fault("warning", "uses " percent "% of its memory limit")
        }
        tag = $10 ~ /:[^\/]*$/ ? $10 : $10 ":latest"
        if (tag in tagged && tagged[tag] != $9) fault("warning", "runs an image that " tag " no longer names")
        else if (age[$9] >= ENVIRON["containers_image_days"] + 0) fault("warning", "runs an image " age[$9] " days old")
    } else if ($7 == "true") fault("warning", "was killed for lack of memory")
    # SIGINT, SIGKILL and SIGTERM are how a container is stopped on purpose.
    else if ($6 !~ /^(0|130|137|143)$/) fault("warning", "exited with status " $6)
    if ($8 >= ENVIRON["containers_restarts"] + 0 && ($5 == "running" || faults != ""))
        fault("warning", "restarted " count($8, "time"))

    state = worse(state, level)
    if (level != "ok" && ++troubled[level] <= 3) summary[level] = summary[level] name " " faults "; "
    unwell += level != "ok"
    evidence[level] = evidence[level] "\n" level ": " name (faults == "" ? "" : " " faults) " (" $10 ", " status[$2] memory ")"
}
END {
    message = summary["critical"] summary["unknown"] summary["warning"]
    if (engines == "") {
        print (message == "" ? "skipped no container engine" absent : "unknown " substr(message, 1, length(message) - 2))
        exit
    }
    message = message (running + 0) " of " count(total, "container") " running on " engines
    print state, message (unwell ? ", " unwell " with problems" : "") (ignored ? " (" ignored " ignored)" : "") \
        evidence["critical"] evidence["warning"] evidence["ok"]
    if (untagged) print count(untagged, "untagged image")
}')"

#!/bin/sh
# The server's side of `lead host add`. It needs only a POSIX shell and busybox's tools.
# `lead` sends this file to `sh` over ssh, followed by a call of one function.
# The installed copy runs the service.

folder=$HOME/.local/lib/squadbus-host
# systemd and cron get this path without the home's, because both give `%` a meaning.
script_in_home=.local/lib/squadbus-host/current/share/squadbus/ssh/host.sh
shim=$folder/current/bin/worker-shim
unit=squadbus-ssh-host.service

# A process is recorded with its boot and its start time, because its id may be reused.
identify() {
    printf '%s %s ' "$1" "$(cat /proc/sys/kernel/random/boot_id)"
    sed 's/.*) //' "/proc/$1/stat" 2>/dev/null | awk '$1 != "Z" { print $20 }'
}

is_running() {
    recorded=$(cat "$folder/$1.pid" 2>/dev/null) && [ "$(identify "${recorded%% *}")" = "$recorded" ]
}

end_process() {
    ! is_running "$1" || kill "${recorded%% *}"
    while is_running "$1"; do sleep 0.1; done
}

# A host outlives a service that was killed.
end_service() {
    end_process service
    end_process host
}

# Prints the lines that `lead` reads, each with a mark, because a login script may print too.
describe() {
    mkdir -p "$folder" && cd -P "$folder" || exit
    echo "squadbus system $(uname -sm)"
    echo "squadbus folder $PWD"
    echo "squadbus client ${SSH_CONNECTION%% *}"
    ! [ -e "$1.complete" ] || echo "squadbus copied yes"
    ! is_running service || echo "squadbus running $(readlink current)"
    read_environment
    ! [ -e "$SQUADBUS_HOME/keys/joined-host" ] || echo "squadbus joined yes"
}

# The service. It restarts the host, except after an orderly stop, bad flags or a refused key.
serve() {
    cd "$HOME" && ! is_running service || exit
    identify $$ >"$folder/service.pid"
    trap 'kill "$child"; wait "$child"; exit 0' TERM INT
    end_process host
    read_environment
    while :; do
        [ ! -e "$folder/log" ] || [ "$(wc -c <"$folder/log")" -lt 4000000 ] ||
            mv "$folder/log" "$folder/log.1"
        "$shim" host >>"$folder/log" 2>&1 &
        child=$!
        identify "$child" >"$folder/host.pid"
        wait "$child"
        case $? in 0 | 2 | 3) exit 0 ;; esac
        sleep 2 &
        child=$!
        wait "$child"
    done
}

# The host's home is fixed, because ssh, systemd and cron each run other login scripts, which may move it.
read_environment() {
    set -a
    SQUADBUS_HOME=$HOME/.local/state/squadbus
    # shellcheck disable=SC1091 # the file is the user's
    [ ! -e "$HOME/.config/squadbus/host.env" ] || . "$HOME/.config/squadbus/host.env"
    set +a
    PATH=$PATH:/usr/sbin:/sbin
}

# Sets `manager` and `units` if systemd would run a unit of this user's while nobody is logged in.
find_systemd() {
    [ -d /run/systemd/system ] || return
    if [ "$(id -u)" = 0 ]; then
        manager=--system units=/etc/systemd/system target=multi-user.target account=User=root
        return
    fi
    manager=--user units=$HOME/.config/systemd/user target=default.target account=
    [ -e "/var/lib/systemd/linger/$(id -un)" ] || loginctl --no-ask-password enable-linger
}

# KillMode spares the daemons that commands have started. `sh -l` gives the host the PATH of a login.
start_with_systemd() {
    find_systemd && mkdir -p "$units" && cat >"$units/$unit" <<UNIT || return
[Unit]
Description=squadbus host

[Service]
$account
ExecStart=/bin/sh -c 'exec sh -l ~/$script_in_home serve'
KillMode=process
OOMPolicy=continue
Restart=on-failure

[Install]
WantedBy=$target
UNIT
    systemctl "$manager" daemon-reload && systemctl "$manager" enable "$unit" &&
        systemctl "$manager" restart "$unit"
}

# Replaces squadbus's line in the user's crontab with the given lines. An unreadable crontab is left alone.
edit_crontab() {
    table=$(LC_ALL=C crontab -l 2>&1) || case $table in
        *"no crontab"* | *"No such file"*) table= ;;
        *) return 1 ;;
    esac
    others=$(printf '%s\n' "$table" | grep -vF "$script_in_home")
    [ "$#$others" = "0$table" ] || printf '%s\n' ${others:+"$others"} "$@" | crontab -
}

start_service() {
    if start_with_systemd >/dev/null 2>&1; then
        edit_crontab >/dev/null 2>&1
        echo "squadbus service systemd"
        return
    fi
    setsid sh -l "$HOME/$script_in_home" serve </dev/null >/dev/null 2>&1 &
    ! edit_crontab "@reboot sh -l ~/$script_in_home serve" >/dev/null 2>&1 || echo "squadbus service cron"
}

await_tunnel() {
    tries=300
    until grep -q ":$(printf %04X "$1") 00000000:0000 0A" /proc/net/tcp; do
        [ $((tries -= 1)) -gt 0 ] ||
            { echo "the tunnel did not open; does sshd allow TCP forwarding?"; exit 1; }
        sleep 0.1
    done
}

# install BUILD TUNNEL_PORT TOKEN FLAG...: if the new build cannot join, the earlier one goes on.
# Nothing is printed while the service is down, because that would end this script if `lead` has gone.
install() {
    build=$1 port=$2 token=$3
    shift 3
    cd "$folder" || exit
    [ "$port" = 0 ] || await_tunnel "$port"
    was_running=$(is_running service && echo yes)
    end_service
    if ! said=$(read_environment && cd && SQUADBUS_JOIN_TOKEN=$token \
        "$folder/$build/bin/worker-shim" host --join-only "$@" </dev/null 2>&1); then
        [ -z "$was_running" ] || start_service
        printf '%s\n' "$said"
        exit 1
    fi
    rm -f current && ln -s "$build" current || exit
    for old in build-*; do
        [ "${old%.complete}" = "$build" ] || rm -rf "$old"
    done
    mkdir -p "$HOME/.local/bin" && ln -s "$shim" "$HOME/.local/bin/" 2>/dev/null
    start_service
}

# After a cut link, sshd may hold the tunnel's port for hours, so the next tunnel ends that session first.
hold_tunnel() {
    identify "$PPID" >"$folder/tunnel.pid"
    while echo; do sleep 10; done
}

# The host's home, with its key and any saved work, is left.
uninstall() {
    end_service
    edit_crontab >/dev/null 2>&1
    systemctl --user disable "$unit" 2>/dev/null
    [ "$(id -u)" != 0 ] || { systemctl disable "$unit"; rm -f "/etc/systemd/system/$unit"; } 2>/dev/null
    [ "$(readlink "$HOME/.local/bin/worker-shim")" != "$shim" ] || rm "$HOME/.local/bin/worker-shim"
    rm -rf "$folder" "$HOME/.config/systemd/user/$unit"
}

"$@"

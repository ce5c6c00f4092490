# shellcheck shell=sh disable=SC2034 # the lists are for the scripts that source this file
# The Debian 12 packages that squadbus needs, and how the missing ones are installed.

build_packages='gcc libc6-dev cmake ninja-build pkgconf python3
    libglib2.0-dev libzmq3-dev libczmq-dev liblmdb-dev libjansson-dev libyaml-dev libmsgpack-dev zlib1g-dev
    libncurses-dev libcmark-gfm-dev libcmark-gfm-extensions-dev libmicrohttpd-dev libpq-dev'
run_packages='curl ca-certificates iproute2 bubblewrap git openssh-client patchelf'
packaging_packages='dpkg-dev file'
test_packages='python3-pytest python3-pytest-xdist python3-pytest-timeout python3-zmq python3-msgpack
    libcmocka-dev strace tmux monitoring-plugins-basic mawk busybox openssl util-linux procps
    man-db zsh bash-completion make git-lfs ccache python3-pip'
# These change a machine by being there: gawk becomes its awk, and the others add accounts and units.
full_test_packages='gawk systemd systemd-journal-remote podman runc uidmap nodejs npm
    apparmor docker-compose python3-yaml libfaketime nftables tcpdump maven chromium chromium-driver python3-selenium
    ansible-core debootstrap'
# Each of these is PACKAGE or PACKAGE:SERVICE; see install_servers.
full_test_servers='openssh-server:ssh nginx postgresql'
bench_packages='libhiredis-dev redis-tools make python3-zmq python3-msgpack python3-pytest'
bench_servers='redis-server beanstalkd postgresql'
fuzz_packages='clang libclang-rt-14-dev llvm-14 libcmocka-dev'
lint_packages='git clang-format clang-tidy shellcheck flake8 mypy libhiredis-dev nodejs npm'

# Prints those of the packages that are neither installed nor provided by one that is.
missing_packages() {
    dpkg-query --show --showformat '${db:Status-Status} ${Package} ${Provides}\n' | awk -v wanted="$*" '
    $1 == "installed" { gsub(/,/, " "); for (i = 2; i <= NF; i++) settled[$i] = 1 }
    END {
        count = split(wanted, names, " ")
        for (i = 1; i <= count; i++) if (!settled[names[i]]++) printf "%s%s", (shown++ ? " " : ""), names[i]
    }'
}

cannot_install() {
    printf '%s\n' "$1 Have root run this, then try again:" \
        "  apt-get update && apt-get install --no-install-recommends $missing" >&2
    exit 1
}

# install_packages LIST...: leaves standard input and output alone, and exits if it cannot.
install_packages() {
    wanted=$(printf '%s' "$*" | tr -s '\n ' '  ')
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian, so nothing is installed. It needs what Debian calls: $wanted" >&2
        return
    fi
    missing=$(missing_packages "$wanted")
    [ -n "$missing" ] || return 0

    as_root=
    if [ "$(id -u)" != 0 ]; then
        command -v sudo >/dev/null || cannot_install "Packages are missing, and there is no sudo."
        as_root=sudo
    fi
    echo "Installing${as_root:+, with sudo}: $missing" >&2
    # One broken source fails the update, and need not fail the installation.
    # shellcheck disable=SC2016,SC2086 # the inner shell expands it; one argument for each package
    $as_root sh -c 'export DEBIAN_FRONTEND=noninteractive
        apt-get -qq update
        apt-get -qq -o DPkg::Lock::Timeout=120 install --no-install-recommends --no-remove "$@"' \
        sh $missing </dev/null >&2 || cannot_install "The packages could not be installed."
}

# install_servers LIST: Debian starts a server that it installs, but the tests and benchmarks start their own.
# A server that was already installed is left alone.
install_servers() {
    for server in $1; do
        missing=
        install_packages "${server%:*}"
        [ -n "$missing" ] || continue
        $as_root update-rc.d "${server#*:}" disable >&2
        [ ! -d /run/systemd/system ] || $as_root systemctl disable --now "${server#*:}" >&2
        $as_root invoke-rc.d "${server#*:}" stop >&2
    done
}

install_bench_packages() {
    install_packages "$bench_packages"
    install_servers "$bench_servers"
}

# library_packages PROGRAM...: prints the packages whose libraries they load.
library_packages() {
    ldd "$@" | awk '$2 == "=>" { print "*/" $1 }' | sort -u | xargs dpkg-query --search | cut -d: -f1 | sort -u
}

#!/bin/sh
# Makes in build-roots/ the root file systems of test servers: one with only busybox, Debian 13's, and a Debian 13 that boots.
set -eu
folder=$(dirname "$(dirname "$(dirname "$(readlink -f "$0")")")")/build-roots

[ ! -e "$folder/booted/etc/machine-id" ] || [ ! -e "$folder/complete" ] || exit 0
rm -rf "$folder"
mkdir -p "$folder/busybox/bin"
cd "$folder"
# Unpacked and not installed, as the package would replace this machine's busybox.
apt-get -qq download busybox-static || { apt-get -qq update; apt-get -qq download busybox-static; }
dpkg-deb --fsys-tarfile busybox-static_*.deb | tar -x -C busybox ./bin/busybox
rm busybox-static_*.deb
chroot busybox /bin/busybox --install -s /bin
# shellcheck disable=SC2016 # apt expands it
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
debootstrap --variant=minbase trixie debian13 "$mirror" >debootstrap.log || { tail debootstrap.log; exit 1; }
cp -a debian13 booted
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin booted/usr/sbin/policy-rc.d
unshare --mount --pid --fork sh -ec 'mount -t proc proc booted/proc; mount --rbind /dev booted/dev
    chroot booted apt-get update
    DEBIAN_FRONTEND=noninteractive chroot booted apt-get install -y --no-install-recommends \
        systemd-sysv dbus libpam-systemd cron openssh-server fish tcsh procps' >booted.log 2>&1 ||
    { tail booted.log; exit 1; }
touch complete

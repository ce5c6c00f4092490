#!/bin/sh
# Makes in build-roots/ the root file systems of two test servers: Debian 13's, and one with only busybox.
set -eu
folder=$(dirname "$(dirname "$(dirname "$(readlink -f "$0")")")")/build-roots

[ ! -e "$folder/complete" ] || exit 0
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
touch complete

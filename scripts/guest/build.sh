#!/usr/bin/env bash
# Makes the disk, kernel and initrd of a Debian guest with Docker and the Mesos of $MESOS_BIN, in the folder
# that is given. Debian is fetched once, and the disk is made again only when Mesos or this script changes.
set -euo pipefail

cache=$(realpath -m "${1:?usage: build.sh FOLDER}")
mesos=$(realpath -s "${MESOS_BIN:?set MESOS_BIN to the folder of mesos-master, mesos-agent and their helpers}")
suite=bookworm # its kernel and Docker still have cgroups v1, which Mesos needs
packages=linux-image-amd64,docker.io,busybox-static,containernetworking-plugins,iptables,iproute2,curl,procps,mount
PATH=$PATH:/usr/sbin:/sbin

fail() { echo "guest: $*" >&2; exit 1; }
digest() { sha256sum | cut -c -16; }

check_needs() {
  local program
  for program in mmdebstrap fakeroot mke2fs qemu-system-x86_64; do
    command -v $program >/dev/null || fail "$program is missing: install mmdebstrap, fakeroot, e2fsprogs and qemu-system-x86"
  done
  for program in master agent containerizer executor default-executor docker-executor cni-port-mapper fetcher io-switchboard tcp-connect; do
    [[ -x $mesos/mesos-$program ]] || fail "MESOS_BIN has no mesos-$program"
  done
}

fetch_debian() { # TARBALL
  echo "guest: fetching Debian" >&2
  rm -f "$cache"/debian-*.tar
  mmdebstrap --quiet --variant=essential --architectures=amd64 --include=$packages --format=tar $suite "$1.part"
  mv "$1.part" "$1"
}

# Mesos and its libraries keep their paths, which its programs may have been linked with.
# A library that Debian has installed already, such as the C library, stays Debian's.
copy_mesos() { # ROOT
  local file
  for file in "$mesos"/mesos-* $(ldd "$mesos"/mesos-* 2>/dev/null | awk '/^\t/ {for (i = 1; i <= NF; i++) if ($i ~ /^\//) print $i}' | sort -u); do
    [[ -e $1$file || -L $1$file ]] || install -D "$file" "$1$file"
  done
  echo "$mesos" >"$1/etc/mesos-bin"
}

make_disk() { # TARBALL
  local root=$cache/root
  rm -rf "$root" "$cache/disk"
  mkdir "$root"
  tar -C "$root" --exclude='./dev/*' -xf "$1"
  copy_mesos "$root"
  cat >"$root/sbin/guest-init" <<'INIT'
#!/bin/sh
mkdir -p /share && mount -t 9p -o trans=virtio,msize=262144 share /share && exec /share/init.sh
INIT
  chmod +x "$root/sbin/guest-init"
  cp "$root"/boot/vmlinuz-* "$cache/kernel"
  cp "$root"/boot/initrd.img-* "$cache/initrd"
  truncate -s 12G "$cache/disk"
  mke2fs -q -t ext4 -O ^has_journal -d "$root" "$cache/disk"
  rm -rf "$root"
}

check_needs
mkdir -p "$cache"
debian=$cache/debian-$(echo $suite $packages | digest).tar
[[ -e $debian ]] || fetch_debian "$debian"

stamp=$({ cat "$0"; stat -L -c '%n %s %Y' "$debian" "$mesos"/*; } | digest)
if [[ $(cat "$cache/stamp" 2>/dev/null) != "$stamp" ]]; then
  echo "guest: making its disk" >&2
  rm -f "$cache/stamp"
  export cache mesos
  fakeroot bash -euo pipefail -c "$(declare -f copy_mesos make_disk); make_disk \"\$0\"" "$debian"
  echo "$stamp" >"$cache/stamp"
fi

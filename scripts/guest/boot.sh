#!/usr/bin/env bash
# Boots the guest that build.sh made in FOLDER, with no network device and without changing its disk.
# The guest has SHARE/bin on its PATH and runs SHARE/command, whose output and exit code become this script's.
set -euo pipefail

guest=${1:?usage: boot.sh FOLDER SHARE} share=${2:?usage: boot.sh FOLDER SHARE}
cp "$(dirname "$0")/init.sh" "$share"
rm -f "$share/status"
: >"$share/output"

# These spare the emulator work: no device to ask for the time, no moving code, no defences and no chores.
thrift='tsc=reliable clocksource=tsc nokaslr norandmaps mitigations=off init_on_alloc=0 apparmor=0 audit=0'
thrift+=' cryptomgr.notests nowatchdog rootflags=noinit_itable'

# With -icount, a busy guest's clock counts instructions, so Mesos's timeouts do not depend on this machine's speed.
qemu-system-x86_64 -nodefaults -no-reboot -display none -nic none -accel tcg -icount shift=0 -m 4G \
  -kernel "$guest/kernel" -initrd "$guest/initrd" \
  -append "root=/dev/vda rw init=/sbin/guest-init console=ttyS0 quiet panic=-1 $thrift" \
  -drive "file=$guest/disk,format=raw,if=virtio,snapshot=on" -device virtio-rng-pci \
  -virtfs "local,path=$share,mount_tag=share,security_model=none" -serial "file:$share/console" &
qemu=$!
trap 'kill $qemu 2>/dev/null || true' EXIT
tail --pid $qemu -n +1 -f "$share/output" &
wait
trap - EXIT

[[ -s $share/status ]] || { echo "guest: it stopped early; its console ends:"; tail -n 30 "$share/console"; exit 1; } >&2
exit "$(cat "$share/status")"

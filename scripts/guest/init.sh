#!/bin/bash
# The guest's first process. It prepares what an agent's machine has, runs /share/command, and powers off.
[[ $$ == 1 ]] || { echo "this script is only for the guest" >&2; exit 1; }
export PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root

# Mesos's port mapper does not serve loopback, so the agent gets an address on an interface that leads nowhere.
export EKIDEN_GUEST_IP=192.0.2.1

prepare_network() {
  hostname guest
  printf '127.0.0.1 localhost\n%s guest\n' $EKIDEN_GUEST_IP >/etc/hosts
  echo 'nameserver 127.0.0.1' >/etc/resolv.conf
  ip link set lo up
  ip link add nowhere type dummy
  ip address add $EKIDEN_GUEST_IP/24 dev nowhere
  ip link set nowhere up
}

prepare_mounts() {
  mkdir -p /dev/shm
  mount -t tmpfs shm /dev/shm
  mount -t tmpfs cgroup /sys/fs/cgroup
  for controller in cpu cpuacct cpuset memory devices freezer blkio pids; do
    mkdir /sys/fs/cgroup/$controller
    mount -t cgroup -o $controller $controller /sys/fs/cgroup/$controller
  done
  mount --make-rshared /
  modprobe overlay
}

start_daemon() { # WHAT-IT-LOGS-WHEN-READY PROGRAM ARGUMENT...
  local log=/var/log/$2.log
  "${@:2}" >"$log" 2>&1 &
  until grep -qs "$1" "$log"; do
    kill -0 $! && ((SECONDS < 900)) || { cat "$log"; false; }
    sleep 2
  done
}

# Docker would start containerd itself, but with too little patience.
start_docker() {
  start_daemon 'successfully booted' containerd
  start_daemon 'API listen' dockerd --containerd /run/containerd/containerd.sock --userland-proxy=false
  # Docker turns forwarding off for every bridge but its own.
  iptables -P FORWARD ACCEPT
}

(
  set -e
  prepare_network
  prepare_mounts
  start_docker
  cp /share/bin/* /usr/local/bin
  MESOS_BIN=$(cat /etc/mesos-bin) EKIDEN_BIN=/usr/local/bin/ekiden bash /share/command
) >>/share/output 2>&1
echo $? >/share/status
busybox poweroff -f

#!/bin/sh
# Usage: unshare --map-root-user --net --uts two_networks.sh COMMAND...
# Runs the command on the host "near", 10.7.0.1, whose only cable leads to the host "far", 10.7.0.2.
# $FAR_SHELL then stands in for ssh.
set -eu
if [ -n "${FAR_PROCESS:-}" ]; then
  shift
  exec nsenter --target "$FAR_PROCESS" --net --uts sh -c "$*"
fi

hostname near
unshare --net --uts sh -c 'hostname far && exec sleep 600' >/dev/null 2>&1 &
export FAR_PROCESS=$! FAR_SHELL="$0"
trap 'kill $FAR_PROCESS' EXIT
until [ "$("$FAR_SHELL" far hostname)" = far ]; do sleep 0.05; done

ip link add cable type veth peer name cable netns "$FAR_PROCESS"
plug() { echo "ip link set lo up && ip address add $1/24 dev cable && ip link set cable up"; }
sh -c "$(plug 10.7.0.1)"
"$FAR_SHELL" far "$(plug 10.7.0.2)"
"$@"
ip -json -stats link show cable

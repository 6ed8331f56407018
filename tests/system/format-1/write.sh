#!/bin/bash
# write.sh PROGRAMS FOLDER: has the programs write the folders that README.md lists, into a new FOLDER.
set -euo pipefail
# The namespaces hide this machine's name, addresses and users, and end every node with this script.
((BASHPID == 1)) || exec unshare --map-root-user --net --uts --pid --mount-proc --kill-child "$0" "$@"
PATH=$(realpath "$1"):$PATH:/usr/sbin
mkdir "$2"
cp -r "$(dirname "$0")/jobs" "$2"
cd "$2"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
export GRID_KEY_FILE=key GRID_KERNEL_CACHE=$scratch/cache TRACE=$scratch/trace DELAY=600 TZ=UTC
ip link set lo up
hostname lab
echo "ada:x:0:0::$scratch:/bin/sh" >"$scratch/passwd"
mount --bind "$scratch/passwd" /etc/passwd

address=127.47.0.1:19470
lab=(--name lab1 --zone lab --listen "$address" --state state --threads 1 --allow-commands)
ctl() { gridctl "$@" --grid "$address"; }
await() { until "$@" >/dev/null 2>&1; do sleep 0.05; done; }
lists() { ctl jobs | grep -E "$1"; }

gridnode jobs/paused.yaml "${lab[@]}" --cpu-limit 1 &
await test -e paused.out/u.00012000.npy
kill -INT $!
wait $! || (($? == 130))
[[ ! -e paused.out/summary.json ]] # else this machine is too fast for the job's steps

gridnode "${lab[@]}" &
node=$!
await ctl jobs
ctl submit jobs/unfetched.yaml --owner grace
await lists 'unfetched .* done'
ctl submit jobs/fetched.yaml --wait
gridctl submit /dev/stdin --grid "$address" --owner grace --wait <jobs/study.yaml &
await test -e study.out/small.txt
ctl pause 4
kill -TERM $!
wait $! || (($? == 130))
ctl reserve --cores 1 --from 2100-01-01T08:00 --for 4h --owner grace
ctl jobs
kill -TERM "$node"
wait "$node"

gridnode jobs/alone.yaml --name desk1 --zone lab --listen 127.47.0.2:19470 --state state-alone --threads 1 \
    --output "$scratch/alone.out"
find . -type d -empty -delete

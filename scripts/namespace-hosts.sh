# Sourced, from the repository's root, by scripts that run a job on several hosts. Each host is a network namespace with
# its own addresses and 64 MiB of shared memory. It needs root, iproute2 and nftables.
#
# It runs the sourcing script again in private namespaces, so every mount, link and process ends with the script.

name=${0##*/}
PATH=$PATH:/usr/sbin:/sbin
if [ -z "${NAMESPACE_HOSTS_WORK:-}" ]; then
  if ! command -v ip >/dev/null || ! command -v nft >/dev/null || ! unshare --mount --net true 2>/dev/null; then
    echo "$name: not run: it needs root, iproute2 and nftables" >&2
    [ "${CI:-}" != true ]
    exit
  fi
  ./ccl --version >/dev/null
  NAMESPACE_HOSTS_WORK=$(mktemp -d)
  export NAMESPACE_HOSTS_WORK
  trap 'rmdir "$NAMESPACE_HOSTS_WORK"' EXIT
  mkdir -p /run/netns
  unshare --mount --net --pid --fork --kill-child --mount-proc "$script" "$@"
  exit
fi

work=$NAMESPACE_HOSTS_WORK
jdk=$(scripts/find-jdk)
jars="$(readlink -f target/launcher/current)/lib/*"
mount -t tmpfs tmpfs "$work"
mount -t tmpfs tmpfs /run/netns
java_flags=(-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData)
port=29500

compile() { "$jdk/bin/javac" -cp "$jars" -proc:none -d "$work" "$@"; }

# add_hosts COUNT [NETWORKS]: makes host1 and so on. On network N, from 0, host H has the interface ethN and 10.77.N.H.
add_hosts() {
  local host network
  for ((host = 1; host <= $1; host++)); do
    ip netns add "host$host"
    ip -n "host$host" link set lo up
    mkdir "$work/shm$host"
    mount -t tmpfs -o size=64m tmpfs "$work/shm$host"
  done
  for ((network = 0; network < ${2:-1}; network++)); do
    ip link add "switch$network" type bridge
    ip link set "switch$network" up
    for ((host = 1; host <= $1; host++)); do
      ip link add "port$network-$host" type veth peer name "eth$network" netns "host$host"
      ip link set "port$network-$host" master "switch$network" up
      ip -n "host$host" address add "10.77.$network.$host/24" dev "eth$network"
      ip -n "host$host" link set "eth$network" up
    done
  done
}

# limit_rate HOST INTERFACE RATE: limits what the host sends there.
limit_rate() { tc -n "host$1" qdisc replace dev "$2" root tbf rate "$3" burst 256kb latency 50ms; }

# launch 'HOST...' 'VARIABLE=VALUE...' CLASS [ARGUMENT...]: starts a rank for each host named, logging to $work/rankN.log.
# If $pin is set, rank N runs on core N.
launch() {
  local hosts=($1) variables=($2) rank host
  shift 2
  port=$((port + 1))
  rm -f "$work"/rank*.log
  ranks=()
  for rank in "${!hosts[@]}"; do
    host=${hosts[rank]}
    ip netns exec "host$host" env CCL_RANK="$rank" CCL_WORLD_SIZE=${#hosts[@]} CCL_HOST_ID="host$host" \
      CCL_RENDEZVOUS="${rendezvous:-10.77.0.1}:$port" CCL_TOKEN="namespace hosts $port" CCL_SHM_DIR="$work/shm$host" \
      CCL_TIMEOUT=60s "${variables[@]}" ${pin:+taskset -c "$rank"} "$jdk/bin/java" "${java_flags[@]}" \
      --enable-native-access=ALL-UNNAMED --add-exports java.base/jdk.internal.misc=ALL-UNNAMED -cp "$jars:$work" "$@" \
      >"$work/rank$rank.log" 2>&1 &
    ranks+=($!)
  done
}

# Waits for the ranks that were launched last, and fails if one did.
await_ranks() {
  local pid status=0
  for pid in "${ranks[@]}"; do wait "$pid" || status=1; done
  [ -z "$(find "$work"/shm* -mindepth 1)" ] || fail "files were left in shared memory: $(find "$work"/shm* -mindepth 1)"
  return $status
}

fail() {
  tail -n 30 "$work"/rank*.log >&2
  echo "$name: FAILED: $1" >&2
  exit 1
}

#!/usr/bin/env bash
# Runs three nodes and a Redis on loopback until interrupted. Usage: cluster.sh WEIR [FLAG...]
# DATA is the folder, which is kept between runs. PORT is the first of the ten ports that are used.
set -euo pipefail
weir=$1
shift
data=${DATA:-weir-data-cluster} port=${PORT:-7480}

command -v redis-server >/dev/null || { echo "A cluster needs redis-server; install it first." >&2; exit 1; }
umask 077
mkdir -p "$data"

secret() {
	[[ -s $data/$1 ]] || od -An -N24 -tx1 /dev/urandom | tr -d ' \n' >"$data/$1"
	cat "$data/$1"
}
WEIR_OPERATOR_TOKEN=$(secret operator-token)
WEIR_MASTER_KEY=$(secret master-key)
WEIR_CLUSTER_SECRET=$(secret cluster-secret)
password=$(secret redis-password)
export WEIR_OPERATOR_TOKEN WEIR_MASTER_KEY WEIR_CLUSTER_SECRET WEIR_REDIS=redis://:$password@127.0.0.1:$((port + 9))

stop() {
	trap '' INT TERM HUP
	for pid in $(jobs -p); do kill "$pid" 2>/dev/null || true; done
	wait
}
trap stop EXIT
trap 'exit 0' INT TERM HUP

echo "requirepass $password" >"$data/redis.conf"
redis-server "$data/redis.conf" --bind 127.0.0.1 --port $((port + 9)) --dir "$data" --save '' >"$data/redis.log" 2>&1 &
names=(redis) pids=($!)
peers=127.0.0.1:$((port + 6)),127.0.0.1:$((port + 7)),127.0.0.1:$((port + 8))
for i in 0 1 2; do
	node=n$((i + 1))
	"$weir" serve --data "$data/$node" --public 127.0.0.1:$((port + 2 * i)) --internal 127.0.0.1:$((port + 2 * i + 1)) \
		--node $node --cluster-listen 127.0.0.1:$((port + 6 + i)) --cluster-peers $peers "$@" >"$data/$node.log" 2>&1 &
	names+=("$node") pids+=($!)
done

echo "Starting; the logs are in $data."
for i in 0 1 2; do
	until curl -fs --noproxy '*' -m 3 -o /dev/null "http://127.0.0.1:$((port + 2 * i))/readyz"; do
		for j in "${!pids[@]}"; do
			if ! kill -0 "${pids[j]}" 2>/dev/null || ((j > 0 && SECONDS > 120)); then
				echo "${names[j]} did not start:" >&2
				tail -n 5 "$data/${names[j]}.log" >&2
				exit 1
			fi
		done
		sleep 0.2
	done
done

echo
for i in 0 1 2; do
	echo "n$((i + 1))  public http://127.0.0.1:$((port + 2 * i))  internal http://127.0.0.1:$((port + 2 * i + 1))  pid ${pids[i + 1]}"
done
cat <<TEXT

Make a tenant. The key in the reply works at every node:

  curl -H "Authorization: Bearer \$(cat $(printf %q "$data/operator-token"))" http://127.0.0.1:$((port + 1))/v1/tenants -d '{"name":"acme"}'
  curl -u ID:SECRET http://127.0.0.1:$((port + 2))/v1/regions/local/logsets/default/topics -d '{"name":"logs"}'

Kill one node by its pid, and the others go on. Ctrl-C stops them all.
TEXT
wait

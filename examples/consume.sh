#!/usr/bin/env bash
# A whole Weir consumer in curl (7.71 or later) and jq. It prints each record as a line of JSON.
#
#   WEIR_KEY=ID:SECRET ./consume.sh TOPIC GROUP [END_TIME]
#
# A new group starts at the first record. It runs until it is stopped, or has read all that came before END_TIME.
set -euo pipefail

topic=${1:?give a topic} group=${2:?give a group} end_time=${3:-} key=${WEIR_KEY:?set it to ID:SECRET}
logset=${WEIR_ENDPOINT:-http://127.0.0.1:7480}/v1/regions/${WEIR_REGION:-local}/logsets/${WEIR_LOGSET:-default}
consumer=$logset/groups/$group/consumers/shell-$$-$RANDOM
reply=$(mktemp) lease='' cursor='' stopping='' retries=120

# Your work goes here: a batch comes on stdin, a record a line. It is committed only if this succeeds.
# A batch that takes over 40 s loses the lease, and may go to another consumer too.
handle() { cat; }

# call METHOD PATH BODY sets $status, and fills the file $reply. Every call here is safe to repeat, so curl retries lost
# connections, 429 and 503, waiting as long as Retry-After says. The key goes in by stdin, where ps cannot show it.
call() {
	status=$(curl -sS -X "$1" "$consumer$2" -d "$3" -H @- -o "$reply" -w '%{http_code}' --compressed \
		--max-time 30 --retry "$retries" --retry-delay 1 --retry-all-errors <<<"Authorization: Bearer $key")
}

succeeded() { [[ $status == 2* ]] || { echo "weir answered $status: $(<"$reply")" >&2; return 1; }; }

# jq can round an id such as 9007199254740993, so each record is cut out of the reply as text, by its matching braces.
records() {
	jq -Rsr --arg object '(?<o>\{(?:[^{}"]++|"(?:[^"\\]++|\\.)*+"|\g<o>)*+\})' \
		'ltrimstr("{") | match($object; "g").string | select(fromjson | has("time"))' "$reply"
}

# Leaving hands the partitions over at once. It commits nothing, so that comes first.
leave() {
	retries=3
	[[ -z $cursor ]] || { call POST /commit "{\"cursor\": \"$cursor\"}" && succeeded; } || true
	[[ -z $lease ]] || call DELETE "?lease=$lease" '' || true
	rm -f "$reply"
}
trap leave EXIT
trap stopping=yes INT TERM

while [[ -z $stopping ]]; do
	if [[ -z $lease ]]; then
		call PUT '' "$(jq -n --arg topic "$topic" --arg until "$end_time" \
			'{topic_ids: $topic, offset_start_time: "begin", offset_end_time: $until, max_fetch_log_group_size: 32768}
			| del(.[] | select(. == ""))')"
		succeeded
		lease=$(jq -r .lease "$reply")
	fi

	# This commits the last batch, renews the lease, and waits for the next batch.
	call POST /fetch "{\"lease\": \"$lease\", \"cursor\": \"$cursor\", \"commit\": true}"
	if [[ $status == 410 ]]; then # lease_expired: register again
		lease=''
		continue
	fi
	succeeded

	jq -r '.gaps[] | "expired before they were read: \(.)"' "$reply" >&2
	records | handle
	cursor=$(jq -r .cursor "$reply")
	[[ $(jq .done "$reply") != true ]] || break
done

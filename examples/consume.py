#!/usr/bin/env python3
"""A whole Weir consumer in Python's standard library. It prints each record as a line of JSON.

    WEIR_KEY=ID:SECRET ./consume.py TOPIC GROUP [END_TIME]

A new group starts at the first record. It runs until it is stopped, or has read all that came before END_TIME.
"""

import json
import os
import signal
import sys
import time
import uuid
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

ENDPOINT = os.getenv("WEIR_ENDPOINT", "http://127.0.0.1:7480")
LOGSET = f"{ENDPOINT}/v1/regions/{os.getenv('WEIR_REGION', 'local')}/logsets/{os.getenv('WEIR_LOGSET', 'default')}"


def handle(records):
    """Your work goes here. A batch is committed only if this returns.

    A batch that takes over 40 s loses the lease, and may go to another consumer too.
    """
    for record in records:  # Each has "body", "text" or "base64". Integers are exact, however large.
        print(json.dumps(record))
    sys.stdout.flush()


class Refused(Exception):
    def __init__(self, status, body):
        super().__init__(f"weir answered {status}: {body}")
        self.status = status


def call(method, url, body=None, retries=120):
    """Every call here is safe to repeat, so lost connections, 429 and 503 are retried."""
    headers = {"Authorization": "Bearer " + os.environ["WEIR_KEY"]}
    request = Request(url, json.dumps(body or {}).encode(), headers, method=method)
    for left in range(retries, -1, -1):
        try:
            with urlopen(request, timeout=30) as reply:
                return json.loads(reply.read() or "{}")
        except HTTPError as error:
            if error.code not in (429, 502, 503, 504) or not left:
                raise Refused(error.code, error.read().decode(errors="replace").strip()) from None
            time.sleep(int(error.headers.get("Retry-After", 1)))
        except (OSError, HTTPException) as error:
            if not left:
                raise
            print("retrying after", error, file=sys.stderr)
            time.sleep(1)


def consume(topic, group, end_time=None):
    consumer = f"{LOGSET}/groups/{group}/consumers/python-{uuid.uuid4().hex[:8]}"
    settings = {"topic_ids": [topic], "offset_start_time": "begin"}
    if end_time:
        settings["offset_end_time"] = end_time
    lease = cursor = None
    try:
        while True:
            lease = lease or call("PUT", consumer, settings)["lease"]
            try:
                # This commits the last batch, renews the lease, and waits for the next batch.
                batch = call("POST", consumer + "/fetch", {"lease": lease, "cursor": cursor, "commit": True})
            except Refused as error:
                if error.status != 410:
                    raise
                lease = None  # lease_expired: register again
                continue
            for gap in batch["gaps"]:
                print("expired before they were read:", gap, file=sys.stderr)
            handle(batch["records"])
            cursor = batch["cursor"]
            if batch["done"]:
                return
    finally:
        # Leaving hands the partitions over at once. It commits nothing, so that comes first.
        try:
            if cursor:
                call("POST", consumer + "/commit", {"cursor": cursor}, retries=3)
        finally:
            if lease:
                call("DELETE", f"{consumer}?lease={lease}", retries=3)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4) or not os.getenv("WEIR_KEY"):
        sys.exit(__doc__)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        consume(*sys.argv[1:])
    except KeyboardInterrupt:
        pass
    except (Refused, OSError) as error:
        sys.exit(str(error))

"""Usage: sdk|bare FILE. Reads a group to its end, and prints how many records that was and how many seconds it took."""

import sys
import time

import httpx

import weir

way, file = sys.argv[1:]
connection, settings = weir.load_settings(file)


def with_sdk() -> int:
    sizes: list[int] = []
    with weir.Client(connection) as client:
        client.consume(settings, lambda records: sizes.append(len([record.body for record in records])))
    return sum(sizes)


def bare() -> int:
    consumer = f"{connection.endpoint}/v1/regions/local/logsets/default/groups/{settings.consumer_group_name}/consumers/bare"
    names = ["topic_ids", "offset_start_time", "offset_end_time"]
    with httpx.Client(headers={"Authorization": f"Bearer {connection.key}"}) as http:
        lease = http.put(consumer, json={name: getattr(settings, name) for name in names}).json()["lease"]
        count, reply = 0, {"cursor": "", "done": False}
        while not reply["done"]:
            reply = http.post(consumer + "/fetch", json={"lease": lease, "cursor": reply["cursor"], "commit": True}).json()
            count += len(reply["records"])
    return count


began = time.perf_counter()
count = with_sdk() if way == "sdk" else bare()
print(count, time.perf_counter() - began)

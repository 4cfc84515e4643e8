"""These need a server, in WEIR_ENDPOINT and WEIR_KEY. `make test` gives them one."""

import asyncio
import secrets
from decimal import Decimal

import pytest

import weir


@pytest.fixture
def client():
    with weir.Client() as client:
        yield client


@pytest.fixture
def topic(client):
    return client.admin.create_topic({"name": "t" + secrets.token_hex(4), "partitions": 1})["name"]


def write(client, topic, values, **options):
    with client.producer(topic, **options) as producer:
        for value in values:
            producer.send(value)


def until_now(topic, **more):
    return weir.ConsumerSettings(consumer_group_name=topic, topic_ids=topic, offset_start_time="begin", offset_end_time="now", **more)


def test_records_keep_their_bytes_digits_and_metadata_through_a_copy(client, topic):
    value = {"id": 2**63 + 1, "price": Decimal("0.10000000000000000001")}
    with client.producer(topic) as producer:
        producer.send(value, key="k", headers=[("a", "1"), ("a", b"\xff"), ("b", None)], event_time=1_700_000_000_123)
        producer.send("é\n")
        producer.send(b"\x00\xff")
    copy = client.admin.create_topic({"name": topic + "-copy"})["name"]
    client.process(until_now(topic), lambda records: [weir.Output(copy, record) for record in records])
    first, text, binary = client.search(copy)
    assert (first.json(), first.key, first.event_time) == (value, b"k", 1_700_000_000_123)
    assert first.headers == [("a", b"1"), ("a", b"\xff"), ("b", None)]
    assert (text.kind, text.body, binary.kind, binary.body) == ("text", "é\n".encode(), "binary", b"\x00\xff")


def test_a_small_buffer_keeps_order_and_a_filter_keeps_offsets(client, topic):
    write(client, topic, ({"n": n} for n in range(1, 2501)), max_buffered=10_000)
    assert [r.json()["n"] for r in client.search(topic)] == list(range(1, 2501))
    seen = []
    client.consume(until_now(topic, query='op_or(op_eq(v("n"), 7), op_eq(v("n"), 2000))'), seen.extend)
    assert [r.offset for r in seen] == [7, 2000]


def test_a_tail_gives_new_records(client, topic):
    write(client, topic, ["a"])
    tail = client.tail(topic, start_time="begin")
    assert next(tail).body == b"a"
    write(client, topic, ["b"])
    assert next(tail).body == b"b"


def test_a_chosen_partition_starts_at_its_offset(client, topic):
    write(client, topic, "abc")
    seen = []
    client.consume(until_now(topic, partitions=[weir.Partition(topic, 1, offset=3)]), seen.extend)
    assert [r.body for r in seen] == [b"c"]


def test_a_failure_with_no_dead_letters_ends_the_consumer_at_that_record(client, topic):
    write(client, topic, "abc")

    def fail_at_b(records):
        raise weir.RecordFailed(next(r for r in records if r.body == b"b"), "no")

    with pytest.raises(weir.RecordFailed):
        client.consume(until_now(topic, max_tries=2), fail_at_b)
    page = client.admin.show_group(topic)
    assert (page["partitions"][0]["committed"], page["consumers"]) == (2, [])


def test_outputs_that_do_not_fit_one_commit_are_made_from_fewer_records(client, topic):
    write(client, topic, range(20))
    copy = client.admin.create_topic({"name": topic + "-copy"})["name"]
    client.process(until_now(topic), lambda records: [weir.Output(copy, "x" * 1_000_000) for _ in records])
    assert client.admin.show_topic(copy)["partitions"][0]["end"] == 21


def test_errors_have_types(client):
    with pytest.raises(weir.NotFound):
        client.admin.show_topic("missing")
    with pytest.raises(weir.NotWritten, match="2 records"):
        write(client, "missing", "ab")
    with weir.Client(weir.Connection(key="a:b")) as stranger, pytest.raises(weir.Forbidden):
        stranger.admin.list_topics()


def test_a_cancelled_consumer_finishes_its_batch_commits_and_leaves(topic):
    async def main():
        async with weir.AsyncClient() as client:
            async with client.producer(topic) as producer:
                await producer.send("a")

            async def handle(_):
                consuming.cancel()
                await client.admin.show_topic(topic)

            settings = weir.ConsumerSettings(consumer_group_name=topic, topic_ids=topic, offset_start_time="begin")
            consuming = asyncio.create_task(client.consume(settings, handle))
            with pytest.raises(asyncio.CancelledError):
                await consuming
            return await client.admin.show_group(topic), [r.body async for r in client.search(topic)]

    page, bodies = asyncio.run(main())
    assert (page["lag"], page["consumers"], bodies) == (0, [], [b"a"])


def test_empty_settings_are_the_defaults_and_negative_tries_are_refused(client, topic):
    write(client, topic, "a")
    seen = []
    client.consume(until_now(topic, max_records=0, query="", lane="", assignment=""), seen.extend)
    assert len(seen) == 1
    with pytest.raises(weir.SettingsError, match="max_tries must not be negative"):
        client.consume(until_now(topic, max_tries=-1), seen.extend)


def test_a_producer_that_is_never_closed_warns_of_its_records(caplog):
    with weir.Client() as client:
        client.producer("missing").send("a")
    assert "1 records in doubt" in caplog.text

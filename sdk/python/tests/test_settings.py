import time
from datetime import datetime

import pytest

import weir
from weir._settings import resolve_time


def load(tmp_path, data):
    path = tmp_path / "consumer.yaml"
    path.write_bytes(data)
    return weir.load_settings(path)


@pytest.mark.parametrize(
    "data",
    [
        b"consumer_group_name: 007\ntopic_ids: [a, 1]\ninternal: true\nheartbeat_interval: 1.5\nquery:\n",
        b"\xef\xbb\xbf# ours\r\n\r\nconsumer_group_name: '007'\r\ntopic_ids:\r\n- a\r\n- 1\r\ninternal: Yes\r\nheartbeat_interval: 1.5",
        b'{\n\t"consumer_group_name": "007",\n\t"topic_ids": ["a", "1"],\n\t"internal": true,\n\t"heartbeat_interval": 1.5\n}',
    ],
)
def test_a_file_means_the_same_however_it_is_saved(tmp_path, data):
    want = weir.ConsumerSettings(consumer_group_name="007", topic_ids=["a", "1"], heartbeat_interval=1.5)
    assert load(tmp_path, data) == (weir.Connection(internal=True), want)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no settings"),
        (b"topic_ids: a", "consumer_group_name is missing"),
        (b"consumer_group_name: g\ntopics: a", "line 2: 'topics' is not"),
        (b"consumer_group_name: g\nconsumer_group_name: h", "given twice"),
        (b"consumer_group_name: g\nmax_records: 1.5", "a whole number"),
        ("consumer_group_name: \u201cg\u201d".encode(), r"line 1: consumer_group_name has U\+201C"),
        ("consumer_group_name: g\u00a0# ours".encode(), r"U\+00A0"),
        ("consumer_group_name: g".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, data, cause):
    with pytest.raises(weir.SettingsError, match=cause):
        load(tmp_path, data)


def test_times_are_read_as_on_the_command_line():
    before = time.time()
    assert before - 1 <= int(resolve_time("1d12h")) / 1000 + 36 * 3600 <= time.time()
    assert resolve_time("2026-01-02 15:04") == resolve_time(datetime(2026, 1, 2, 15, 4))
    assert resolve_time(0, is_end=True) is None
    assert resolve_time("2026-01-02T15:04:05Z") == "2026-01-02T15:04:05Z"

"""Records as they are written: envelopes (docs/writing.md)."""

import base64
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from ._records import Record

_MAX_BODY = 1 << 20
_MAX_KEY = 1 << 10

HeaderValue = str | bytes | None
Headers = Mapping[str, HeaderValue] | Iterable[tuple[str, HeaderValue]]


@dataclass
class Output:
    """A record for a topic of the consumer's logset. The other fields are those of a producer's send."""

    topic: str
    value: Any
    key: str | bytes | None = None
    headers: Headers | None = None
    event_time: int | None = None


def encode_envelope(value: Any, key: str | bytes | None, headers: Headers | None, event_time: int | None) -> bytes:
    """Refuses a record that is too large, so that it does not cost its whole batch."""
    if isinstance(value, Record):
        key = value.key if key is None else key
        headers = value.headers if headers is None else headers
        event_time = value.event_time if event_time is None else event_time
    fields = [_encode_body(value)]
    if key:
        fields.append(b'"key_base64":' + _in_base64(_within(_MAX_KEY, "key", _as_bytes(key))))
    if headers:
        pairs = headers.items() if isinstance(headers, Mapping) else headers
        fields.append(b'"headers":[' + b",".join(_encode_header(name, value) for name, value in pairs) + b"]")
    if event_time is not None:
        fields.append(b'"event_time":%d' % event_time)
    return b"{" + b",".join(fields) + b"}"


def _encode_body(value: Any) -> bytes:
    if isinstance(value, Record):
        if value.is_null:
            return b'"null":true'
        if value.kind == "json":
            return b'"body":' + value.body
        value = value.body.decode() if value.kind == "text" else value.body
    if isinstance(value, bytes):
        return b'"base64":' + _in_base64(_within(_MAX_BODY, "record", value))
    if isinstance(value, str):
        _within(_MAX_BODY, "record", value.encode())
        return b'"text":' + _to_json(value).encode()
    return b'"body":' + _within(_MAX_BODY, "record", _to_json(value).encode())


def _encode_header(name: str, value: HeaderValue) -> bytes:
    content = b'"null":true' if value is None else b'"base64":' + _in_base64(_as_bytes(value))
    return b'{"name":' + _to_json(name).encode() + b"," + content + b"}"


_plain_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def _to_json(value: Any) -> str:
    """Writes a Decimal with all of its digits, which the json module cannot."""
    try:
        return _plain_json(value)
    except TypeError:
        if isinstance(value, Decimal) and value.is_finite():
            return str(value)
        if isinstance(value, Mapping):
            return "{" + ",".join(f"{_plain_json(str(name))}:{_to_json(item)}" for name, item in value.items()) + "}"
        if isinstance(value, list | tuple):
            return "[" + ",".join(map(_to_json, value)) + "]"
        raise


def _as_bytes(value: str | bytes) -> bytes:
    return value.encode() if isinstance(value, str) else value


def _in_base64(value: bytes) -> bytes:
    return b'"' + base64.b64encode(value) + b'"'


def _within(limit: int, what: str, value: bytes) -> bytes:
    if len(value) > limit:
        raise ValueError(f"the {what} has {len(value)} bytes, and the most is {limit}")
    return value

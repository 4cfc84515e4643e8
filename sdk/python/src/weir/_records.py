"""Records as they are read, and the binary replies that carry them (docs/formats.md)."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain, repeat
from typing import Any, Literal

import zstandard

MEDIA_TYPE = "application/vnd.weir.batch;version=2"
_MAGIC = b"WEIR\x02"

Kind = Literal["json", "text", "binary"]
_KINDS: tuple[Kind, ...] = ("json", "text", "binary")
# The low bits of a record's head. The length of its body is above them.
_KIND_BITS, _HAS_KEY, _HAS_META, _HAS_SKIP, _FLAG_BITS = 0b11, 0b100, 0b1000, 0b10000, 5


@dataclass(frozen=True)
class Gap:
    """Offsets from start up to end that retention or damage removed before they were read."""

    topic: str
    partition: int
    start: int
    end: int
    reason: str


@dataclass(slots=True, eq=False)
class Record:
    """One record. body has its bytes as they were written, and time is that of receipt, in UNIX milliseconds."""

    topic: str
    partition: int
    offset: int
    time: int
    kind: Kind
    body: bytes
    key: bytes
    _meta: bytes

    def json(self) -> Any:
        """Parses the body with every digit kept, so a number with a fraction or an exponent is a Decimal."""
        return json.loads(self.body, parse_float=Decimal)

    @property
    def headers(self) -> list[tuple[str, bytes | None]]:
        """The headers in order. A name may repeat."""
        headers: list[tuple[str, bytes | None]] = []
        for tag, value in self._fields():
            if tag == b"H":
                header = _Reader(value)
                headers.append((header.sized().decode(), header.rest()))
            elif tag == b"N":
                headers.append((value.decode(), None))
        return headers

    @property
    def event_time(self) -> int | None:
        """When the writer said that the event happened, in UNIX milliseconds."""
        return next((_Reader(value).varint() for tag, value in self._fields() if tag == b"e"), None)

    @property
    def is_null(self) -> bool:
        """Whether the body is null, and not just empty."""
        return any(tag == b"0" for tag, _ in self._fields())

    def _fields(self) -> Iterator[tuple[bytes, bytes]]:
        meta = _Reader(self._meta)
        while meta.has_more():
            yield meta.take(1), meta.sized()


@dataclass
class Reply:
    """The records of a fetch or a search, and its other fields."""

    records: list[Record]
    fields: dict[str, Any]

    def gaps(self) -> list[Gap]:
        return [Gap(g["topic"], g["partition"], g["from"], g["to"], g.get("reason", "retention")) for g in self.fields.get("gaps") or []]


class _Reader:
    def __init__(self, data: bytes, at: int = 0) -> None:
        self._data = data
        self._at = at

    def has_more(self) -> bool:
        return self._at < len(self._data)

    def varint(self) -> int:
        value = shift = 0
        while True:
            byte = self._data[self._at]
            self._at += 1
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
            shift += 7

    def take(self, count: int) -> bytes:
        start = self._at
        self._at += count
        if self._at > len(self._data):
            raise IndexError("a field runs past the end")
        return self._data[start : self._at]

    def sized(self) -> bytes:
        return self.take(self.varint())

    def rest(self) -> bytes:
        return self._data[self._at :]


def decode_reply(data: bytes) -> Reply:
    """Raises ValueError for a reply that is not whole."""
    if not data.startswith(_MAGIC):
        raise ValueError("the reply is not Weir's; check the endpoint")
    reader = _Reader(data, len(_MAGIC))
    decompressor = zstandard.ZstdDecompressor()
    try:
        reply = Reply([], json.loads(reader.sized()))
        while reader.has_more():
            _read_chunk(reader, decompressor, reply.records)
    except (IndexError, StopIteration, zstandard.ZstdError) as error:
        raise ValueError("the reply is damaged or cut short") from error
    return reply


def _read_times(reader: _Reader) -> Iterator[int]:
    time = reader.varint()
    runs = []
    for _ in range(reader.varint()):
        count = reader.varint()
        time += reader.varint()
        runs.append(repeat(time, count))
    return chain.from_iterable(runs) if runs else repeat(time)


def _read_chunk(reader: _Reader, decompressor: zstandard.ZstdDecompressor, records: list[Record]) -> None:
    topic = reader.sized().decode()
    partition = reader.varint()
    offset = reader.varint()
    times = _read_times(reader)
    compressed = reader.take(1) == b"\x01"
    count = reader.varint()
    size = reader.varint()
    data = reader.sized()
    if compressed:
        data = decompressor.decompressobj().decompress(data)

    next_number = _Reader(data, size).varint
    at = 0
    for _ in range(count):
        head = next_number()
        key = meta = b""
        if head & _HAS_SKIP:
            offset += next_number()
        if head & _HAS_KEY:
            key = data[at : at + next_number()]
            at += len(key)
        if head & _HAS_META:
            meta = data[at : at + next_number()]
            at += len(meta)
        end = at + (head >> _FLAG_BITS)
        records.append(Record(topic, partition, offset, next(times), _KINDS[head & _KIND_BITS], data[at:end], key, meta))
        at = end
        offset += 1

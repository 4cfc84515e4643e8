"""Batching, with one write in flight, which is repeated under its sequence until it is answered."""

import asyncio
import secrets
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from ._errors import NotWritten
from ._messages import Headers, encode_envelope
from ._transport import Request, Transport, log, segment

_BATCH_BYTES = 2 << 20
_LINGER = 0.01
DEFAULT_MAX_BUFFERED = 32 << 20
DEFAULT_RETRY_FOR = 120


class AsyncProducer:
    """Writes to one topic, in order, and stores each record once. Leaving `async with` waits until all are stored."""

    def __init__(self, transport: Transport, topic: str, max_buffered: int, retry_for: float) -> None:
        self._transport = transport
        self._path = f"{transport.logset}/topics/{segment(topic)}/records"
        self._name = "python-" + secrets.token_hex(16)
        self._max_buffered = max_buffered
        self._retry_for = retry_for
        # The blocking Producer adds lines from its callers' threads.
        self._lock = threading.Lock()
        self._lines: deque[bytes] = deque()
        self._buffered = 0  # bytes, with those in flight
        self._added = 0
        self._stored = 0
        self._closed = False
        self._failure: Exception | None = None

        self._loop = asyncio.get_running_loop()
        self._has_lines = asyncio.Event()
        self._progress = asyncio.Condition()
        self._writer = asyncio.create_task(self._write_all())
        self._writer.add_done_callback(self._warn_of_unwritten)

    async def send(
        self, value: Any, *, key: str | bytes | None = None, headers: Headers | None = None, event_time: int | None = None
    ) -> None:
        """Queues a record, and waits only while the buffer is full.

        A str is text, bytes are binary, a Record is copied, and the rest is JSON.
        """
        line = encode_envelope(value, key, headers, event_time)
        while not self._try_add(line):
            await self._wait_for_room()

    async def flush(self) -> None:
        """Waits until all that was sent before is stored, or raises NotWritten."""
        added = self._added
        await self._wait_until(lambda: self._stored >= added)

    async def close(self) -> None:
        with self._lock:
            self._closed = True
        try:
            await self.flush()
        finally:
            self._writer.cancel()

    async def __aenter__(self) -> "AsyncProducer":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _try_add(self, line: bytes) -> bool:
        with self._lock:
            self._raise_failure()
            if self._closed:
                raise RuntimeError("the producer is closed")
            if self._buffered >= self._max_buffered:
                return False
            if not self._lines:
                self._loop.call_soon_threadsafe(self._has_lines.set)
            self._lines.append(line)
            self._buffered += len(line)
            self._added += 1
            return True

    async def _wait_for_room(self) -> None:
        await self._wait_until(lambda: self._buffered < self._max_buffered)

    async def _wait_until(self, condition: Callable[[], bool]) -> None:
        async with self._progress:
            await self._progress.wait_for(lambda: self._failure is not None or condition())
        self._raise_failure()

    def _raise_failure(self) -> None:
        if self._failure is not None:
            raise NotWritten(self._added - self._stored, self._failure) from self._failure

    def _warn_of_unwritten(self, _: object) -> None:
        """Nothing may ask the producer again, as when its client was closed first."""
        if count := self._added - self._stored:
            log.warning("a producer has ended with %d records in doubt: %s", count, self._failure or "it was not flushed")

    async def _write_all(self) -> None:
        sequence = 0
        while self._failure is None:
            batch = await self._next_batch()
            sequence += 1
            headers = {"Content-Type": "application/vnd.weir.records+json", "Weir-Producer": self._name, "Weir-Sequence": str(sequence)}
            try:
                await self._transport.call(Request("POST", self._path, b"\n".join(batch), headers=headers, retry_for=self._retry_for))
            except Exception as error:  # Every later call raises it.
                self._failure = error
            else:
                with self._lock:
                    self._buffered -= sum(map(len, batch))
                    self._stored += len(batch)
            async with self._progress:
                self._progress.notify_all()

    async def _next_batch(self) -> list[bytes]:
        while not self._lines:
            await self._has_lines.wait()
            self._has_lines.clear()
            await asyncio.sleep(_LINGER)
        batch: list[bytes] = []
        size = 0
        with self._lock:
            while self._lines and size < _BATCH_BYTES:
                batch.append(self._lines.popleft())
                size += len(batch[-1])
        return batch

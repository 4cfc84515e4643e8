"""The blocking client. Its calls run on a thread of its own, so heartbeats go on whatever the caller's thread is doing."""

import asyncio
import queue
import signal
import threading
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from ._admin import Admin
from ._consumer import Consumer, GapHandler, warn_of_gap
from ._messages import Headers, Output, encode_envelope
from ._producer import DEFAULT_MAX_BUFFERED, DEFAULT_RETRY_FOR, AsyncProducer
from ._records import Record
from ._search import Search, pages
from ._settings import Connection, ConsumerSettings
from ._transport import Transport

if TYPE_CHECKING:
    from typing_extensions import Unpack

T = TypeVar("T")
_Outputs = Sequence[Output] | None


class Client:
    """Calls one region and logset. Any thread may use it. Close it, or use `with`."""

    def __init__(self, connection: Connection | None = None) -> None:
        self._transport = Transport(connection or Connection())
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="weir", daemon=True)
        self._thread.start()
        self._consumers: set[Consumer] = set()
        self.admin = Admin(self._transport.logset, lambda request: self._run(self._transport.ask(request)))

    def close(self) -> None:
        if self._loop.is_closed():
            return
        self._run(self._end_calls())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def consume(self, settings: ConsumerSettings, handler: Callable[[list[Record]], object], *, on_gap: GapHandler = warn_of_gap) -> None:
        """Calls the handler with each batch, on this thread, and commits the batch once it returns.

        It goes on until the group is done, stop is called, or the main thread gets SIGINT or SIGTERM. An exception from the handler,
        other than RecordFailed, ends it with that batch uncommitted.
        """

        def handle(records: list[Record]) -> None:
            handler(records)

        self._consume(settings, handle, on_gap, has_outputs=False)

    def process(
        self, settings: ConsumerSettings, job: Callable[[list[Record]], Iterable[Output]], *, on_gap: GapHandler = warn_of_gap
    ) -> None:
        """Is consume for a job whose outputs are stored together with its commits, and so exactly once."""
        self._consume(settings, lambda records: list(job(records)), on_gap, has_outputs=True)

    def stop(self) -> None:
        """Has each of this client's consumers finish its batch, commit, leave and return."""
        for consumer in self._consumers.copy():
            self._loop.call_soon_threadsafe(consumer.stop)

    def producer(self, topic: str, *, max_buffered: int = DEFAULT_MAX_BUFFERED, retry_for: float = DEFAULT_RETRY_FOR) -> "Producer":
        """Returns a producer that holds about max_buffered bytes at most, and fails once a write has been retried for retry_for seconds."""

        async def start() -> AsyncProducer:
            return AsyncProducer(self._transport, topic, max_buffered, retry_for)

        return Producer(self, self._run(start()))

    def search(self, topic: str, **search: "Unpack[Search]") -> Iterator[Record]:
        """Yields the records that match, in order of time."""
        return self._records(topic, search, follow=False)

    def tail(self, topic: str, **search: "Unpack[Search]") -> Iterator[Record]:
        """Is search from now on, unless a start_time is given, and waits for new records."""
        return self._records(topic, search, follow=True)

    def _records(self, topic: str, search: Search, *, follow: bool) -> Iterator[Record]:
        found = pages(self._transport, topic, search, follow=follow)

        async def next_page() -> list[Record] | None:
            return await anext(found, None)

        while (page := self._run(next_page())) is not None:
            yield from page

    def _run(self, call: Coroutine[Any, Any, T]) -> T:
        running = asyncio.run_coroutine_threadsafe(call, self._loop)
        try:
            return running.result()
        finally:
            running.cancel()  # in case the wait was interrupted

    async def _end_calls(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self._transport.close()

    def _consume(
        self, settings: ConsumerSettings, handle: Callable[[list[Record]], _Outputs], on_gap: GapHandler, *, has_outputs: bool
    ) -> None:
        batches: queue.SimpleQueue[tuple[list[Record], Future[_Outputs]] | None] = queue.SimpleQueue()

        async def hand_to_caller(records: list[Record]) -> _Outputs:
            outcome: Future[_Outputs] = Future()
            batches.put((records, outcome))
            return await asyncio.wrap_future(outcome)

        consumer = Consumer(self._transport, settings, hand_to_caller, on_gap, has_outputs=has_outputs)
        self._consumers.add(consumer)
        with _on_first_signal(self.stop):
            running = asyncio.run_coroutine_threadsafe(consumer.run(), self._loop)
            running.add_done_callback(lambda _: batches.put(None))
            try:
                while batch := batches.get():
                    records, outcome = batch
                    try:
                        outcome.set_result(handle(records))
                    except StopIteration as error:  # A future cannot carry one.
                        outcome.set_exception(RuntimeError(f"the handler raised {error!r}"))
                    except Exception as error:
                        outcome.set_exception(error)
                running.result()
            finally:
                running.cancel()
                self._consumers.discard(consumer)


@contextmanager
def _on_first_signal(stop: Callable[[], None]) -> Iterator[None]:
    """A second signal has its usual effect. Only the main thread can take signals."""
    is_main = threading.current_thread() is threading.main_thread()
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if is_main}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def on_signal(*_: object) -> None:
        restore()
        stop()

    for number in usual:
        signal.signal(number, on_signal)
    try:
        yield
    finally:
        restore()


class Producer:
    """Writes to one topic, in order, and stores each record once. Leaving `with` waits until all are stored."""

    def __init__(self, client: Client, producer: AsyncProducer) -> None:
        self._client = client
        self._producer = producer

    def send(self, value: Any, *, key: str | bytes | None = None, headers: Headers | None = None, event_time: int | None = None) -> None:
        """Queues a record, and waits only while the buffer is full.

        A str is text, bytes are binary, a Record is copied, and the rest is JSON.
        """
        line = encode_envelope(value, key, headers, event_time)
        while not self._producer._try_add(line):
            self._client._run(self._producer._wait_for_room())

    def flush(self) -> None:
        """Waits until all that was sent before is stored, or raises NotWritten."""
        self._client._run(self._producer.flush())

    def close(self) -> None:
        self._client._run(self._producer.close())

    def __enter__(self) -> "Producer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

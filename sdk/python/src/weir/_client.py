"""The client for asyncio."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from ._admin import AsyncAdmin
from ._consumer import Consumer, GapHandler, warn_of_gap
from ._messages import Output
from ._producer import DEFAULT_MAX_BUFFERED, DEFAULT_RETRY_FOR, AsyncProducer
from ._records import Record
from ._search import Search, pages
from ._settings import Connection, ConsumerSettings
from ._transport import Transport

if TYPE_CHECKING:
    from typing_extensions import Unpack


class AsyncClient:
    """Client for asyncio. A consumer stops when its task is cancelled, as asyncio.run does on Ctrl-C."""

    def __init__(self, connection: Connection | None = None) -> None:
        self._transport = Transport(connection or Connection())
        self.admin = AsyncAdmin(self._transport.logset, self._transport.ask)

    async def close(self) -> None:
        await self._transport.close()

    async def __aenter__(self) -> "AsyncClient":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def consume(
        self, settings: ConsumerSettings, handler: Callable[[list[Record]], Awaitable[object]], *, on_gap: GapHandler = warn_of_gap
    ) -> None:
        """As Client.consume. The handler must not block the loop, which also sends the heartbeats."""

        async def handle(records: list[Record]) -> None:
            await handler(records)

        await _run_to_a_clean_end(Consumer(self._transport, settings, handle, on_gap, has_outputs=False))

    async def process(
        self, settings: ConsumerSettings, job: Callable[[list[Record]], Awaitable[Iterable[Output]]], *, on_gap: GapHandler = warn_of_gap
    ) -> None:
        """As Client.process."""

        async def handle(records: list[Record]) -> Sequence[Output]:
            return list(await job(records))

        await _run_to_a_clean_end(Consumer(self._transport, settings, handle, on_gap, has_outputs=True))

    def producer(self, topic: str, *, max_buffered: int = DEFAULT_MAX_BUFFERED, retry_for: float = DEFAULT_RETRY_FOR) -> AsyncProducer:
        """As Client.producer."""
        return AsyncProducer(self._transport, topic, max_buffered, retry_for)

    def search(self, topic: str, **search: "Unpack[Search]") -> AsyncIterator[Record]:
        """As Client.search."""
        return self._records(topic, search, follow=False)

    def tail(self, topic: str, **search: "Unpack[Search]") -> AsyncIterator[Record]:
        """As Client.tail."""
        return self._records(topic, search, follow=True)

    async def _records(self, topic: str, search: Search, *, follow: bool) -> AsyncIterator[Record]:
        async for page in pages(self._transport, topic, search, follow=follow):
            for record in page:
                yield record


async def _run_to_a_clean_end(consumer: Consumer) -> None:
    """A cancellation lets the handler finish, and the consumer commit and leave. A second one does not."""
    running = asyncio.create_task(consumer.run())
    try:
        await asyncio.shield(running)
    except asyncio.CancelledError:
        consumer.stop()
        await running
        raise

"""A consumer's loop: fetch, handle, commit."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any, TypeVar

from ._errors import RecordFailed, SettingsError, Unavailable, WeirError
from ._member import Member
from ._messages import Output
from ._records import Gap, Record, Reply
from ._settings import ConsumerSettings
from ._transport import Transport, log, pauses

T = TypeVar("T")
# It returns None, unless it is a job whose outputs are stored with its commits.
Handler = Callable[[list[Record]], Awaitable[Sequence[Output] | None]]
GapHandler = Callable[[Gap], object]

_DEFAULT_MAX_TRIES = 5
# For how many seconds a consumer that is stopping waits for a commit, or for its registration.
_GRACE = 10


def warn_of_gap(gap: Gap) -> None:
    log.warning("records were removed before they were read: %s", gap)


class _Stopped(Exception):
    pass


class Consumer:
    def __init__(
        self, transport: Transport, settings: ConsumerSettings, handler: Handler, on_gap: GapHandler, *, has_outputs: bool
    ) -> None:
        if (settings.max_tries or 0) < 0:
            raise SettingsError("max_tries must not be negative")
        self._member = Member(transport, settings)
        self._handler = handler
        self._on_gap = on_gap
        self._has_outputs = has_outputs
        self._max_tries = settings.max_tries or _DEFAULT_MAX_TRIES
        self._stopping = asyncio.Event()
        self._deleted_topics: list[str] = []

    def stop(self) -> None:
        """Has run return, once the handler has."""
        self._stopping.set()

    async def run(self) -> None:
        try:
            while not await self._run_lease():
                log.warning("the lease has expired; registering again")
        except _Stopped:
            pass
        finally:
            await self._finish()

    async def _finish(self) -> None:
        try:
            await asyncio.wait_for(self._member.commit(), _GRACE)
        except asyncio.TimeoutError:
            raise Unavailable("unavailable", "the last commit was not answered, so its records may be handled again") from None
        finally:
            await self._member.leave()

    async def _run_lease(self) -> bool:
        """Returns whether the group is done. If not, the lease has expired."""
        await self._unless_stopped(self._member.register(), grace=2)
        heartbeats = asyncio.create_task(self._member.keep_alive())
        try:
            while not self._stopping.is_set():
                reply = await self._unless_stopped(self._member.fetch())
                self._report(reply)
                if reply.fields["done"]:
                    return True
                await self._take(reply)
            raise _Stopped
        except WeirError as error:
            if error.code != "lease_expired":
                raise
        finally:
            heartbeats.cancel()
        await self._unless_stopped(self._member.commit())  # It counts where nobody has taken over yet.
        return False

    def _report(self, reply: Reply) -> None:
        for gap in reply.gaps():
            self._on_gap(gap)
        deleted = reply.fields.get("deleted_topics", [])
        if deleted and deleted != self._deleted_topics:
            log.warning("topics of the group were deleted, and new ones of those names are not read: %s", deleted)
        self._deleted_topics = deleted

    async def _take(self, reply: Reply) -> None:
        try:
            await self._handle_all(reply.records, reply.fields["cursor"])
            self._member.cursor = reply.fields["cursor"]
        except _StaleCommit:
            # An earlier try of it may have been stored. With no cursor, the next fetch starts from the checkpoints.
            self._member.cursor = None

    async def _handle_all(self, pending: list[Record], cursor: str) -> None:
        while pending:
            count = await self._handle_some(pending, cursor)
            pending = pending[count:]
            if pending and self._stopping.is_set():
                raise _Stopped

    async def _handle_some(self, records: list[Record], cursor: str) -> int:
        """Gets past the first record at least, and returns how many it got past."""
        tries, backoff = 0, pauses()
        while True:
            try:
                outputs = await self._handler(records.copy())
            except RecordFailed as failure:
                done = records[: records.index(failure.record)]
                if done and self._has_outputs:
                    records = done  # Their outputs were lost with the exception.
                    continue
                if done:
                    await self._commit(cursor, done)
                    return len(done)
                tries += 1
                if tries == self._max_tries:
                    await self._reject(cursor, failure)
                    return 1
                await self._unless_stopped(asyncio.sleep(next(backoff)))
                continue
            if outputs is None:
                self._member.note_handled(records)
                return len(records)
            try:
                await self._commit(cursor, records, outputs)
                return len(records)
            except WeirError as error:
                if error.code != "too_large" or len(records) == 1:
                    raise
                records = records[: len(records) // 2]

    async def _reject(self, cursor: str, failure: RecordFailed) -> None:
        try:
            await self._commit(cursor, [failure.record], reject=failure.reason)
        except WeirError as error:
            raise failure from error  # The group has no dead-letter topic, or cannot write to it.

    async def _commit(self, cursor: str, records: list[Record], outputs: Sequence[Output] = (), reject: str | None = None) -> None:
        try:
            await self._unless_stopped(self._member.commit_records(cursor, records, outputs, reject), grace=_GRACE)
        except WeirError as error:
            if error.code == "stale_commit":
                raise _StaleCommit from error
            raise

    async def _unless_stopped(self, work: Coroutine[Any, Any, T], grace: float = 0) -> T:
        """Gives the work up if it has not ended within grace seconds of a stop."""
        working = asyncio.create_task(work)
        stopped = asyncio.create_task(self._stopping.wait())
        try:
            await asyncio.wait([working, stopped], return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait([working], timeout=grace)
            if not working.done():
                raise _Stopped
            return working.result()
        finally:
            working.cancel()
            stopped.cancel()


class _StaleCommit(Exception):
    pass

"""A consumer's place in its group: its registration, its lease and its commits."""

import asyncio
import json
import re
import secrets
import socket
from collections.abc import Sequence
from typing import Any

from ._errors import ConsumerReplaced, SettingsError, WeirError
from ._messages import Output, encode_envelope
from ._records import MEDIA_TYPE, Record, Reply, decode_reply
from ._settings import ConsumerSettings, resolve_time
from ._transport import Request, Transport, given, log, segment

_NOBODY = "none"
# A gateway that is stopping answers a heartbeat at once.
_BETWEEN_HEARTBEATS = 0.01


def _registration_body(settings: ConsumerSettings) -> dict[str, Any]:
    if settings.assignment == "client" and settings.partitions is None:
        raise SettingsError("assignment is client, so give the partitions too")
    return given(
        {
            "topic_ids": settings.topic_ids or None,
            "heartbeat_interval": settings.heartbeat_interval or None,
            "data_fetch_interval": settings.data_fetch_interval or None,
            "offset_start_time": resolve_time(settings.offset_start_time),
            "offset_end_time": resolve_time(settings.offset_end_time, is_end=True),
            "max_fetch_log_group_size": settings.max_fetch_log_group_size or None,
            "max_records": settings.max_records or None,
            "query": settings.query or None,
            "lane": settings.lane or None,
            "assignment": (settings.assignment or None) if settings.partitions is None else "client",
        }
    )


def _default_name() -> str:
    return re.sub(r"[^\w.-]", "-", socket.gethostname()[:64], flags=re.ASCII) + "-" + secrets.token_hex(4)


class Member:
    def __init__(self, transport: Transport, settings: ConsumerSettings) -> None:
        self._transport = transport
        self._name = settings.consumer_name or _default_name()
        self._path = f"{transport.logset}/groups/{segment(settings.consumer_group_name)}/consumers/{segment(self._name)}"
        self._body = _registration_body(settings)
        self._chosen = settings.partitions
        self._registration: dict[str, Any] = {}
        self._topic_ids: dict[str, str] = {}
        self._handled: dict[tuple[str, int], int] = {}  # the next offset in each partition, for status requests
        self.cursor: str | None = None  # all before it has been handled

    async def register(self) -> None:
        """A newcomer replaces whoever has its name. One that comes back replaces only itself, since the other may be its successor."""
        previous = self._registration.get("registration")
        body = {**self._body, "replaces": _NOBODY}
        request = Request("PUT", self._path, body, headers={"Idempotency-Key": secrets.token_hex(16)})
        while True:
            try:
                self._registration = await self._transport.ask(request)
                break
            except WeirError as error:
                holder = error.details.get("registration")
                if not holder:
                    raise
                if previous and holder != previous:
                    raise ConsumerReplaced("consumer_replaced", f"another process has registered as {self._name!r}") from error
                body["replaces"] = holder
        self.cursor = None
        self._body.pop("topic_ids", None)  # The group's topics may change before the next registration.
        await self._claim(with_offsets=previous is None)

    async def _claim(self, *, with_offsets: bool) -> None:
        if self._chosen is None:
            return
        # A consumer inherits the claims of the one that it replaces.
        if inherited := self._registration.get("partitions"):
            await self._post("release", {"partitions": inherited, "sequence": 1})
        claims = [given({"topic": p.topic, "partition": p.partition, "offset": p.offset if with_offsets else None}) for p in self._chosen]
        await self._post("claim", {"partitions": claims, "sequence": 2})

    async def _post(self, call: str, body: dict[str, Any], timeout: float = 60) -> Any:
        with_lease = {"lease": self._registration["lease"], **body}
        return await self._transport.ask(Request("POST", f"{self._path}/{call}", with_lease, timeout=timeout))

    async def keep_alive(self) -> None:
        """Keeps a heartbeat waiting, so that a request for the status is heard at once. The next fetch learns why it has ended."""
        interval = self._registration["heartbeat_interval"]
        body: dict[str, Any] = {"wait": interval / 2}
        try:
            while True:
                # A call with no answer is given up in time to try another gateway within the lease.
                reply = await self._post("heartbeat", body, timeout=max(interval * 1.25, 1))
                body = {"wait": interval / 2}
                if reply["report"]:
                    body["offsets"] = [{"topic": t, "partition": p, "offset": offset} for (t, p), offset in self._handled.items()]
                await asyncio.sleep(_BETWEEN_HEARTBEATS)
        except WeirError as error:
            log.warning("heartbeats have ended: %s", error)

    async def fetch(self) -> Reply:
        """Commits the cursor, and returns what follows it."""
        body = given({"lease": self._registration["lease"], "cursor": self.cursor, "commit": True})
        timeout = self._registration["data_fetch_interval"] + 30
        reply = decode_reply(
            await self._transport.call(Request("POST", self._path + "/fetch", body, headers={"Accept": MEDIA_TYPE}, timeout=timeout))
        )
        self._topic_ids = reply.fields.get("topic_ids_by_name", {})
        self._handled.update({(p["topic"], p["partition"]): p["offset"] for p in reply.fields.get("started", [])})
        held = {(p["topic"], p["partition"]) for p in reply.fields["partitions"]}
        self._handled = {partition: offset for partition, offset in self._handled.items() if partition in held}
        return reply

    def note_handled(self, records: Sequence[Record]) -> None:
        self._handled.update({(r.topic, r.partition): r.offset + 1 for r in records})

    async def commit(self) -> None:
        if self.cursor is None:
            return
        try:
            await self._transport.call(Request("POST", self._path + "/commit", {"cursor": self.cursor}))
        except WeirError as error:
            if error.code != "stale_commit":
                raise
            log.warning("some partitions have moved, and their last records may be handled again: %s", error)

    async def commit_records(
        self, cursor: str, records: Sequence[Record], outputs: Sequence[Output] = (), reject: str | None = None
    ) -> None:
        """Commits some of a fetch's records together with their outputs, or with the first of them as a dead letter."""
        ranges: dict[tuple[str, int], dict[str, Any]] = {}
        for r in records:
            if (r.topic, r.partition) not in ranges:
                ranges[r.topic, r.partition] = {**self._place_of(r), "from": r.offset}
            ranges[r.topic, r.partition]["offset"] = r.offset + 1
        fields: dict[str, Any] = {"cursor": cursor, "offsets": list(ranges.values())}
        if reject is not None:
            fields["reject"] = [{**self._place_of(records[0]), "offset": records[0].offset, "reason": reject}]
        body = json.dumps(fields).encode()
        if outputs:
            body = body.removesuffix(b"}") + b',"writes":' + _encode_writes(outputs) + b"}"
        await self._transport.call(Request("POST", self._path + "/commit", body))
        self.note_handled(records)

    def _place_of(self, record: Record) -> dict[str, Any]:
        """Names the topic by its id, since it may be renamed meanwhile."""
        return {"topic": self._topic_ids.get(record.topic, record.topic), "partition": record.partition}

    async def leave(self) -> None:
        if not self._registration:
            return
        try:
            await self._transport.call(Request("DELETE", self._path, query={"lease": self._registration["lease"]}, retry_for=2, timeout=2))
        except WeirError as error:
            log.info("the partitions will move when the lease ends: %s", error)


def _encode_writes(outputs: Sequence[Output]) -> bytes:
    by_topic: dict[str, list[bytes]] = {}
    for out in outputs:
        by_topic.setdefault(out.topic, []).append(encode_envelope(out.value, out.key, out.headers, out.event_time))
    writes = (b'{"topic":%s,"records":[%s]}' % (json.dumps(topic).encode(), b",".join(lines)) for topic, lines in by_topic.items())
    return b"[" + b",".join(writes) + b"]"

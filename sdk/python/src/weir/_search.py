"""Reading a whole topic, with no group."""

import math
from collections.abc import AsyncGenerator
from typing import Literal, TypedDict

from ._consumer import GapHandler, warn_of_gap
from ._records import MEDIA_TYPE, Record, decode_reply
from ._settings import Moment, resolve_time
from ._transport import BRIEFLY, Request, Transport, segment

_PAGE = 1000
_WAIT = 20


class Search(TypedDict, total=False):
    """The keywords of search and tail, as in docs/searching.md."""

    text: str
    query: str
    start_time: Moment
    end_time: Moment
    order: Literal["oldest", "newest"]
    on_gap: GapHandler


async def pages(transport: Transport, topic: str, search: Search, *, follow: bool) -> AsyncGenerator[list[Record], None]:
    query = {
        "text": search.get("text"),
        "query": search.get("query"),
        "order": search.get("order"),
        "start_time": resolve_time(search.get("start_time", "end" if follow else None)),
        "end_time": resolve_time(search.get("end_time"), is_end=True),
        "limit": _PAGE,
        "wait": _WAIT if follow else None,
    }
    path = f"{transport.logset}/topics/{segment(topic)}/records"
    request = Request("GET", path, query=query, headers={"Accept": MEDIA_TYPE}, retry_for=math.inf if follow else BRIEFLY)
    endless = follow and query["end_time"] is None
    while True:
        page = decode_reply(await transport.call(request))
        for gap in page.gaps():
            search.get("on_gap", warn_of_gap)(gap)
        yield page.records
        if page.fields["done"] and not endless:
            return
        query["after"] = page.fields["next"]

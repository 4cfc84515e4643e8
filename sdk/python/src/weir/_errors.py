"""What can go wrong."""

from collections.abc import Mapping
from typing import Any

from ._records import Record


class WeirError(Exception):
    """A call failed. code is the API's, and details has all the fields of its error."""

    def __init__(self, code: str, message: str, details: Mapping[str, Any] | None = None, retry_after: float = 0) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.details = details or {}
        self.retry_after = retry_after


class BadRequest(WeirError):
    """The request cannot succeed as it is."""


class Forbidden(WeirError):
    """The key is wrong, or may not do this."""


class NotFound(WeirError):
    """There is no such thing."""


class Conflict(WeirError):
    """The call does not fit the present state."""


class ConsumerReplaced(Conflict):
    """Another process has the consumer's name."""


class RateLimited(WeirError):
    """The tenant is over a rate. The call may be repeated after retry_after seconds."""


class Unavailable(WeirError):
    """Weir cannot serve the call now, or did not answer."""


_BY_STATUS: dict[int, type[WeirError]] = {
    400: BadRequest,
    401: Forbidden,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    413: BadRequest,
    415: BadRequest,
    429: RateLimited,
    502: Unavailable,
    503: Unavailable,
    504: Unavailable,
}


def refusal(status: int, details: Mapping[str, Any], retry_after: float) -> WeirError:
    """Returns the error for a reply. One from a load balancer has no details."""
    code = details.get("code", f"http_{status}")
    kind = ConsumerReplaced if code == "consumer_replaced" else _BY_STATUS.get(status, WeirError)
    return kind(code, details.get("message", "the reply is not Weir's; check the endpoint"), details, retry_after)


class SettingsError(ValueError):
    """A setting is missing or wrong."""


class NotWritten(Exception):
    """A producer has failed, and count records are not known to be stored. The cause says why."""

    def __init__(self, count: int, cause: BaseException) -> None:
        super().__init__(f"{count} records are not known to be stored: {cause}")
        self.count = count


class RecordFailed(Exception):
    """A handler raises this to say that the records before this one are done, and that this one failed."""

    def __init__(self, record: Record, reason: object) -> None:
        super().__init__(f"offset {record.offset} of partition {record.partition} of topic {record.topic!r}: {reason}")
        self.record = record
        self.reason = str(reason)

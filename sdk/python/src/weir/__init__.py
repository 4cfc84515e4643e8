"""The Python SDK of Weir. Client blocks, and AsyncClient is for asyncio."""

from ._blocking import Client, Producer
from ._client import AsyncClient
from ._errors import (
    BadRequest,
    Conflict,
    ConsumerReplaced,
    Forbidden,
    NotFound,
    NotWritten,
    RateLimited,
    RecordFailed,
    SettingsError,
    Unavailable,
    WeirError,
)
from ._messages import Output
from ._producer import AsyncProducer
from ._records import Gap, Record
from ._settings import Connection, ConsumerSettings, Partition, load_settings

__all__ = [
    "AsyncClient",
    "AsyncProducer",
    "BadRequest",
    "Client",
    "Conflict",
    "Connection",
    "ConsumerReplaced",
    "ConsumerSettings",
    "Forbidden",
    "Gap",
    "NotFound",
    "NotWritten",
    "Output",
    "Partition",
    "Producer",
    "RateLimited",
    "Record",
    "RecordFailed",
    "SettingsError",
    "Unavailable",
    "WeirError",
    "load_settings",
]

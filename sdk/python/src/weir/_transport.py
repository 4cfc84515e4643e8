"""Calls over HTTP: finding the region, compression and retries."""

import asyncio
import json
import logging
import math
import os
import random
import ssl
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import httpx
import zstandard

from ._errors import NotFound, RateLimited, SettingsError, Unavailable, WeirError, refusal
from ._settings import Connection

log = logging.getLogger("weir")

_DEFAULT_ENDPOINT = "http://127.0.0.1:7480"
_COMPRESS_FROM = 1024
_MAX_REDIRECTS = 2
_WARN_EVERY = 30
# For how many seconds a call that is not a consumer's or a producer's is retried.
BRIEFLY = 15


@dataclass
class Request:
    """One call. A path that starts with /v1/ is whole, and any other is below the region's."""

    method: str
    path: str
    body: bytes | Mapping[str, Any] | None = None
    query: Mapping[str, Any] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    timeout: float = 60
    retry_for: float = math.inf
    repeatable: bool = True  # even if it may have been carried out


def segment(name: str | int) -> str:
    """Escapes one part of a path."""
    if not str(name).strip("."):
        raise ValueError(f"{name!r} is not a name; it needs a letter or a digit")
    return quote(str(name), safe="")


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def pauses() -> Iterator[float]:
    """Yields growing pauses, with jitter so that clients which failed together do not return together."""
    longest = 0.05
    while True:
        yield random.uniform(longest / 2, longest)
        longest = min(2 * longest, 1)


class Transport:
    def __init__(self, connection: Connection) -> None:
        self._endpoint = (connection.endpoint or os.environ.get("WEIR_ENDPOINT") or _DEFAULT_ENDPOINT).rstrip("/")
        if not self._endpoint.startswith(("http://", "https://")):
            raise SettingsError(f"the endpoint must be an http:// or https:// URL, such as {_DEFAULT_ENDPOINT}")
        key = (connection.key or os.environ.get("WEIR_KEY", "")).strip()
        if not key or not key.isascii() or not key.isprintable():
            raise SettingsError("no key is given, or it has stray characters; set WEIR_KEY to ID:SECRET")
        self._region = connection.region or os.environ.get("WEIR_REGION")
        self._internal = connection.internal
        self._region_endpoint = self._endpoint if self._region and not self._internal else None
        self.logset = "/logsets/" + segment(connection.logset_id or os.environ.get("WEIR_LOGSET") or "default")
        self._http = httpx.AsyncClient(
            headers={"Authorization": f"Bearer {key}", "Content-Type": "application/json", "Accept-Encoding": "gzip"},
            verify=ssl.create_default_context(cafile=connection.tls_ca or os.environ.get("WEIR_TLS_CA")),
            limits=httpx.Limits(max_connections=None),  # A heartbeat must never wait for a connection.
        )

    async def close(self) -> None:
        await self._http.aclose()

    async def ask(self, request: Request) -> Any:
        """Returns the reply's JSON, or None if it has no body."""
        body = await self.call(request)
        return json.loads(body) if body else None

    async def call(self, request: Request) -> bytes:
        give_up = time.monotonic() + request.retry_for
        warned = -math.inf
        backoff = pauses()
        while True:
            try:
                return await self._attempt(request)
            except (RateLimited, Unavailable) as error:
                pause = max(next(backoff), error.retry_after)
                if time.monotonic() + pause > give_up or not (request.repeatable or isinstance(error, RateLimited)):
                    raise
                if time.monotonic() - warned > _WARN_EVERY:
                    warned = time.monotonic()
                    log.warning("retrying %s %s: %s", request.method, request.path, error)
            await asyncio.sleep(pause)

    async def _attempt(self, request: Request, redirects: int = 0) -> bytes:
        if request.path.startswith("/v1/"):
            return await self._exchange(self._endpoint, request)
        if self._region_endpoint is None:
            await self._find_region()
        try:
            return await self._exchange(f"{self._region_endpoint}/v1/regions/{segment(str(self._region))}", request)
        except WeirError as error:
            if error.code != "wrong_region" or redirects == _MAX_REDIRECTS:
                raise
            self._move_to(error.details.get("endpoint"))
        return await self._attempt(request, redirects + 1)

    async def _find_region(self) -> None:
        regions = json.loads(await self._attempt(Request("GET", "/v1/regions")))["regions"]
        region = next((r for r in regions if not self._region or r["name"] == self._region), None)
        if region is None:
            raise NotFound("not_found", f"this key reaches no region {self._region!r}")
        self._region = region["name"]
        self._move_to(region.get("internal_endpoint") if self._internal else self._endpoint)

    def _move_to(self, endpoint: str | None) -> None:
        if not endpoint:
            raise SettingsError(f"region {self._region} has no endpoint on this network")
        if self._endpoint.startswith("https:") and not endpoint.startswith("https:") and not self._internal:
            raise SettingsError(f"region {self._region} is at {endpoint}, where the key would travel in clear; set that as the endpoint")
        self._region_endpoint = endpoint.rstrip("/")

    async def _exchange(self, base: str, request: Request) -> bytes:
        headers = dict(request.headers)
        body = json.dumps(dict(request.body)).encode() if isinstance(request.body, Mapping) else request.body
        # Only records come as bytes, and only the calls that carry them take compression.
        if isinstance(request.body, bytes) and len(request.body) >= _COMPRESS_FROM:
            body = zstandard.compress(request.body, level=1)
            headers["Content-Encoding"] = "zstd"
        try:
            response = await self._http.request(
                request.method, base + request.path, params=given(request.query), content=body, headers=headers, timeout=request.timeout
            )
        except (httpx.TransportError, ssl.SSLError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise SettingsError(f"the certificate of {base} is not trusted; give its authority as tls_ca: {error}") from error
            raise Unavailable("unavailable", f"no answer from {base}: {error!r}") from error
        if response.is_success:
            return response.content
        retry_after = response.headers.get("Retry-After", "")
        raise refusal(response.status_code, _details_of(response), int(retry_after) if retry_after.isdigit() else 0)


def _details_of(response: httpx.Response) -> dict[str, Any]:
    try:
        return dict(response.json()["error"])
    except (ValueError, KeyError, TypeError):
        return {}

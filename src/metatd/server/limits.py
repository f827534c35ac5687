"""How much a client may send, and how often."""

import asyncio
import math
import time
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive

from metatd.core.errors import InputError

MAX_BODY_BYTES = 4_000_000

_BODY_TIMEOUT_SECONDS = 30
_BURST_SECONDS = 2
_MAX_TRACKED_CLIENTS = 10_000


@dataclass
class RequestLimits:
    max_bytes: int = MAX_BODY_BYTES
    max_rate: float | None = None  # Requests a second, for each client.
    max_upload: int | None = None  # Bytes. None where the service takes no uploads.
    # By client, when its requests so far would have ended at that rate. The latest client is last.
    _busy_until: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.max_bytes < 1 or not (self.max_rate is None or 0 < self.max_rate < math.inf):
            raise InputError("--max-bytes and --max-rate must be above 0.")

    def count_request(self, client: str) -> None:
        """Refuses a client that is more than one burst ahead of the rate."""
        if self.max_rate is None:
            return
        now = time.monotonic()
        busy_until = max(self._busy_until.pop(client, now), now)
        self._busy_until[client] = busy_until
        seconds_early = busy_until - now - _BURST_SECONDS
        if seconds_early > 0:
            raise HTTPException(
                429,
                f"The limit is {self.max_rate:g} requests a second. Send several texts in one.",
                {"retry-after": str(math.ceil(seconds_early))},
            )
        self._busy_until[client] += 1 / self.max_rate
        if len(self._busy_until) > _MAX_TRACKED_CLIENTS:
            del self._busy_until[next(iter(self._busy_until))]

    async def read_body(self, headers: Headers, receive: Receive) -> bytes:
        """The whole body, if it is small enough and arrives in time.

        Starlette's RequestBodyLimitMiddleware has no time limit, and its 413 is plain text that
        does not name the limit, where clients are promised JSON.
        """
        self._check_size(int(headers.get("content-length", 0)))
        body = bytearray()
        try:
            async with asyncio.timeout(_BODY_TIMEOUT_SECONDS):
                while True:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise HTTPException(400, "The request was cut short.")
                    body += message.get("body", b"")
                    self._check_size(len(body))
                    if not message.get("more_body", False):
                        return bytes(body)
        except TimeoutError as error:
            raise HTTPException(408, "The request took too long to arrive.") from error

    def _check_size(self, size: int) -> None:
        if size > self.max_bytes:
            raise HTTPException(413, f"The limit for a request is {self.max_bytes:,} bytes.")

    def limit_upload(self, headers: Headers, receive: Receive) -> Receive:
        """For a body that a route reads piece by piece. It may take long, but must not stall."""
        limit = self.max_upload
        assert limit is not None
        too_large = HTTPException(413, f"The limit for a file is {size_text(limit)}.")
        if int(headers.get("content-length", 0)) > limit:
            raise too_large
        size = 0

        async def receive_piece() -> Message:
            nonlocal size
            try:
                async with asyncio.timeout(_BODY_TIMEOUT_SECONDS):
                    message = await receive()
            except TimeoutError as error:
                raise HTTPException(408, "The file stopped arriving. Try again.") from error
            if message["type"] == "http.disconnect":
                raise HTTPException(400, "The file was cut short. Try again.")
            size += len(message.get("body", b""))
            if size > limit:
                raise too_large
            return message

        return receive_piece


def size_text(size: int) -> str:
    """In the largest unit that states it exactly."""
    for unit, factor in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size % factor == 0:
            return f"{size // factor:,} {unit}"
    return f"{size:,} bytes"

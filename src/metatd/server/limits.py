"""How much a client may send."""

import asyncio
import math
import time
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.types import Receive

from metatd.core.errors import InputError
from metatd.server.refusals import RefusalError

MAX_BODY = 4_000_000
_BODY_SECONDS = 30
_BURST_SECONDS = 2
_MOST_CLIENTS = 10_000


@dataclass
class Limits:
    most_bytes: int = MAX_BODY
    rate: float | None = None  # Requests a second, for each client.
    # By client, when its requests so far would have ended at that rate. The latest is last.
    _due: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.most_bytes < 1 or not (self.rate is None or 0 < self.rate < math.inf):
            raise InputError("--max-bytes and --max-rate must be above 0.")

    def count(self, client: str) -> None:
        if self.rate is None:
            return
        now = time.monotonic()
        self._due[client] = due = max(self._due.pop(client, now), now)
        if (early := due - now - _BURST_SECONDS) > 0:
            limit = f"The limit is {self.rate:g} requests a second. Send several texts in one."
            raise RefusalError(429, limit, {"retry-after": str(math.ceil(early))})
        self._due[client] += 1 / self.rate
        if len(self._due) > _MOST_CLIENTS:
            del self._due[next(iter(self._due))]

    async def whole_body(self, headers: Headers, receive: Receive) -> bytes:
        body, more = bytearray(), True
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                while max(len(body), int(headers.get("content-length", 0))) <= self.most_bytes:
                    if not more:
                        return bytes(body)
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise RefusalError(400, "The request was cut short.")
                    body += message.get("body", b"")
                    more = message.get("more_body", False)
        except TimeoutError as error:
            raise RefusalError(408, "The request took too long to arrive.") from error
        raise RefusalError(413, f"The limit for a request is {self.most_bytes:,} bytes.")

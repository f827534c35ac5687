"""The routes that an operator's probes call."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, HTTPException
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, Field

from metatd.server.errors import ERROR_RESPONSES, Error
from metatd.server.monitoring import Monitor


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    review: bool = Field(description="Whether there is a queue to review.")


class Ready(BaseModel):
    status: Literal["ready"] = "ready"


def make_router(monitor: Monitor, ledgers: Sequence[Path], has_review: bool) -> APIRouter:
    router = APIRouter(responses=ERROR_RESPONSES)

    @router.get("/health")
    async def health() -> Health:
        """Whether the service is up."""
        return Health(review=has_review)

    @router.get("/ready", responses={503: {"model": Error}})
    async def ready() -> Ready:
        """Whether it can do all its work. It needs no token."""
        if not all(ledger.exists() for ledger in ledgers):
            raise HTTPException(503, "A ledger has been moved or deleted.")
        return Ready()

    @router.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> bytes:
        """In Prometheus's text format."""
        return monitor.metrics()

    return router

"""The routes that an operator's probes call."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, Field

from metatd.server.errors import ERROR_RESPONSES, Error
from metatd.server.state import state_of


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    review: bool = Field(description="Whether there is a queue to review.")


class Ready(BaseModel):
    status: Literal["ready"] = "ready"


router = APIRouter(responses=ERROR_RESPONSES)


@router.get("/health")
async def health(request: Request) -> Health:
    """Whether the service is up."""
    return Health(review=state_of(request).has_review)


@router.get("/ready", responses={503: {"model": Error}})
async def ready(request: Request) -> Ready:
    """Whether it can do all its work. It needs no token."""
    ledgers = [feedback.ledger for feedback in state_of(request).feedback.values()]
    if not all(ledger.path.exists() for ledger in ledgers):
        raise HTTPException(503, "A ledger has been moved or deleted.")
    return Ready()


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request) -> bytes:
    """In Prometheus's text format."""
    return state_of(request).monitor.metrics()

"""The routes that an operator's probes call."""

from typing import Literal

from fastapi import FastAPI, HTTPException
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, Field

from metatd.server.errors import ERROR_RESPONSES, Error
from metatd.server.state import AppState


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    review: bool = Field(description="Whether there is a queue to review.")


class Ready(BaseModel):
    status: Literal["ready"] = "ready"


def add_health_routes(app: FastAPI, state: AppState) -> None:
    @app.get("/health", responses=ERROR_RESPONSES)
    async def health() -> Health:
        """Whether the service is up."""
        return Health(review=state.review is not None)

    @app.get("/ready", responses=ERROR_RESPONSES | {503: {"model": Error}})
    async def ready() -> Ready:
        """Whether it can do all its work. It needs no token."""
        if not all(feedback.ledger.path.exists() for feedback in state.feedback.values()):
            raise HTTPException(503, "A ledger has been moved or deleted.")
        return Ready()

    @app.get("/metrics", response_class=PlainTextResponse, responses=ERROR_RESPONSES)
    def metrics() -> bytes:
        """In Prometheus's text format."""
        return state.monitor.metrics()

"""What the routes share."""

from collections.abc import Mapping
from dataclasses import dataclass

from starlette.requests import Request

from metatd.review.feedback import Feedback
from metatd.server.batching import RequestBatcher
from metatd.server.monitoring import Monitor
from metatd.server.registry import LoadedModel, ModelRegistry


@dataclass(frozen=True)
class AppState:
    registry: ModelRegistry
    batcher: RequestBatcher
    monitor: Monitor
    feedback: Mapping[str, Feedback]  # By name, for the models that have a ledger.
    precision: float | None  # For requests that name none.
    public_url: str | None


def state_of(request: Request) -> AppState:
    state: AppState = request.app.state.shared
    return state


def model_for(request: Request, name: str | None) -> LoadedModel:
    """Also notes the model's version, for the response's header and the access log."""
    model = state_of(request).registry.get(name)
    request.scope["model_version"] = model.version
    return model

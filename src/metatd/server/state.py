"""What the routes share."""

from collections.abc import Mapping
from dataclasses import dataclass

from starlette.requests import Request

from metatd.review.feedback import Feedback
from metatd.review.session import ReviewSession
from metatd.server.batching import RequestBatcher
from metatd.server.monitoring import Monitor
from metatd.server.registry import LoadedModel, ModelRegistry
from metatd.server.search import TaxonomySearch


@dataclass(frozen=True)
class Review:
    session: ReviewSession
    search: TaxonomySearch  # Of the session's model, which a reload does not replace.


@dataclass(frozen=True)
class AppState:
    registry: ModelRegistry
    batcher: RequestBatcher
    monitor: Monitor
    feedback: Mapping[str, Feedback]  # By name, for the models that have a ledger.
    review: Review | None
    precision: float | None  # For requests that name none.
    public_url: str | None

    def model_for(self, request: Request, name: str | None) -> LoadedModel:
        """Also notes the model's version, for the response's header and the access log."""
        model = self.registry.get(name)
        request.scope["model_version"] = model.version
        return model

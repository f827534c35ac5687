"""What the app's routes share: its state, and who is asking."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request

from metatd.project.coders import CoderTallies
from metatd.project.commands import system_user
from metatd.project.scheduler import Scheduler
from metatd.project.workspace import Workspace
from metatd.server.routes.review import ReviewState, is_supervisor
from metatd.server.security import reviewer_of
from metatd.server.tokens import ProjectTokens


@dataclass(frozen=True)
class ProjectState:
    folder: Path  # Absolute.
    tokens: ProjectTokens
    upload_limit: int
    workspace: Workspace
    scheduler: Scheduler
    reviews: dict[int, ReviewState] = field(default_factory=dict)  # By queue.
    coders: CoderTallies = field(default_factory=CoderTallies)


def project_of(request: Request) -> ProjectState:
    state: ProjectState = request.app.state.project
    return state


async def _member(request: Request, reviewer: Annotated[str, Query(max_length=200)] = "") -> str:
    """The token's owner, or else the name in the query or the body. It may be empty."""
    if not reviewer and request.headers.get("content-type", "").startswith("application/json"):
        with suppress(ValueError, AttributeError, RecursionError):
            claimed = (await request.json()).get("reviewer")
            reviewer = claimed[:200] if isinstance(claimed, str) else ""
    return reviewer_of(request.scope, reviewer) or _default_name(project_of(request).tokens)


def _default_name(tokens: ProjectTokens) -> str:
    """On one machine, an unnamed user is whoever started the app."""
    return "" if tokens.is_reachable else system_user()


Member = Annotated[str, Depends(_member)]


async def _supervisor(request: Request, name: Member) -> str:
    if not is_supervisor(request):
        raise HTTPException(403, "Only a supervisor can do that.")
    return name


Supervisor = Annotated[str, Depends(_supervisor)]

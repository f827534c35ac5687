"""What the app's routes share: its state, and who is asking."""

import getpass
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request

from metatd.project.team import SUPERVISOR
from metatd.server.security import reviewer_of
from metatd.server.tokens import ProjectTokens


@dataclass(frozen=True)
class ProjectState:
    folder: Path  # Absolute.
    tokens: ProjectTokens
    upload_limit: int


def project_of(request: Request) -> ProjectState:
    state: ProjectState = request.app.state.project
    return state


def is_supervisor(request: Request) -> bool:
    return bool(request.scope["role"] == SUPERVISOR)


async def _member(request: Request, reviewer: Annotated[str, Query(max_length=200)] = "") -> str:
    """The token's owner, or else the name in the query or the body. It may be empty."""
    if not reviewer and request.headers.get("content-type", "").startswith("application/json"):
        with suppress(ValueError, AttributeError, RecursionError):
            claimed = (await request.json()).get("reviewer")
            reviewer = claimed[:200] if isinstance(claimed, str) else ""
    return reviewer_of(request.scope, reviewer) or _default_name(project_of(request).tokens)


def _default_name(tokens: ProjectTokens) -> str:
    """On one machine, an unnamed user is whoever started the app."""
    if not tokens.is_reachable:
        with suppress(OSError, KeyError, ImportError):  # A container's user may have no name.
            return getpass.getuser()
    return ""


Member = Annotated[str, Depends(_member)]


async def _supervisor(request: Request, name: Member) -> str:
    if not is_supervisor(request):
        raise HTTPException(403, "Only a supervisor can do that.")
    return name


Supervisor = Annotated[str, Depends(_supervisor)]

"""Who the user is, and the team."""

from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, Field

from metatd.project.team import Team
from metatd.server.errors import ERROR_RESPONSES
from metatd.server.routes.common import RequestBody
from metatd.server.routes.project.common import Member, Supervisor, project_of

Name = Annotated[str, Field(max_length=200)]


class TeamMember(BaseModel):
    name: str
    role: str


class Me(TeamMember):
    can_rename: bool = Field(description="Whether the token leaves the name to the user.")
    upload_limit: int = Field(description="In bytes.")


class TeamResponse(BaseModel):
    members: list[TeamMember]
    managed: bool = Field(description="Whether it can be changed here, and is not from a file.")
    reachable: bool = Field(description="Whether other machines can reach the app.")


class NewMemberRequest(RequestBody):
    name: Name
    role: Literal["coder", "supervisor"] = "coder"


class NewMember(TeamMember):
    token: str = Field(description="It is shown only this once.")


class RemovalRequest(RequestBody):
    name: Name


router = APIRouter(responses=ERROR_RESPONSES)


@router.get("/me")
async def me(request: Request, name: Member) -> Me:
    """Who the user is. The name is empty until they give one."""
    return Me(
        name=name,
        role=request.scope["role"],
        can_rename=not request.scope["reviewer"],
        upload_limit=project_of(request).upload_limit,
    )


@router.get("/team")
def team(request: Request, _: Supervisor) -> TeamResponse:
    tokens = project_of(request).tokens
    return TeamResponse(
        members=[TeamMember(name=name, role=role) for name, role in tokens.people],
        managed=not tokens.reviewers,
        reachable=tokens.is_reachable,
    )


@router.post("/team")
def add_member(request: Request, body: NewMemberRequest, _: Supervisor) -> NewMember:
    """From the first member on, every request needs a token."""
    person, token = _managed_team(request).add(body.name, body.role)
    return NewMember(name=person.name, role=person.role, token=token)


@router.post("/team/remove")
def remove_member(request: Request, body: RemovalRequest, name: Supervisor) -> TeamResponse:
    """Their token stops working at once, and their decisions stay."""
    _managed_team(request).remove(body.name)
    return team(request, name)


def _managed_team(request: Request) -> Team:
    tokens = project_of(request).tokens
    if tokens.reviewers:
        raise HTTPException(409, "The team comes from a file. Change it, and start the app again.")
    return tokens.team

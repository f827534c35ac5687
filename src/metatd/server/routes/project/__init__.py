"""The routes of a project's app."""

from metatd.server.routes.project import team, uploads

ROUTERS = [team.router, uploads.router]

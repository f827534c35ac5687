"""The routes of a project's app."""

from metatd.server.routes.project import analysis, records, status, team, uploads, work

ROUTERS = [team.router, uploads.router, status.router, work.router, analysis.router, records.router]

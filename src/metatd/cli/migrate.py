"""What `metatd migrate` prints."""

from metatd.api.migrate import MigrateSpec, run_migrate
from metatd.cli.console import echo_summary

_TITLES = {"splits": "Codes that were split", "missing": "Codes with no successor in the table"}


def migrate(spec: MigrateSpec) -> None:
    _, summary = run_migrate(spec)
    if spec.output_file is not None and not spec.json:
        echo_summary(summary, _TITLES)

"""What `metatd audit` prints."""

from metatd.api.audit import AuditSpec, run_audit
from metatd.cli.console import echo_summary

_TITLES = {
    "conflicts": "Identical texts with different labels",
    "confusions": "Classes that are confused both ways",
}


def audit(spec: AuditSpec) -> None:
    result = run_audit(spec)
    if spec.output_file is not None and not spec.json:
        echo_summary(result.summary(), _TITLES)

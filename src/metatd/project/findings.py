"""An audit as it is stored, in its job's result, and which of its findings are settled."""

import json
from collections.abc import Mapping
from typing import Any

from metatd.project.database import ProjectDatabase
from metatd.project.outcomes import Outcomes


def stored_audit(database: ProjectDatabase, taxonomy: int) -> dict[str, Any] | None:
    """The latest. Each of its findings has the `queue` and the `place` of its row."""
    query = (
        "SELECT result FROM jobs WHERE kind = 'audit' AND state = 'done' "
        "AND json_extract(result, '$.taxonomy') = ? ORDER BY id DESC LIMIT 1"
    )
    result = database.value(query, taxonomy)
    return dict(json.loads(result)) if result else None


def is_settled(finding: Mapping[str, Any], outcomes: Outcomes) -> bool:
    """Whether somebody has decided its row since an audit first listed it."""
    outcome = outcomes.by_batch[finding["queue"]].get(finding["place"])
    return outcome is not None and outcome.entry > finding["entries_before"]

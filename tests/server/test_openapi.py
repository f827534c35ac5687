"""Requests made up from the service's own OpenAPI document, valid and not."""

import subprocess
import sys

import pytest
from support.serving import serving
from support.shop import write_csv

pytestmark = pytest.mark.slow

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
    "response_headers_conformance",
]
# So that most requests get past the model's name.
SETTINGS = (
    '[parameters]\n"path.project_id" = "shop"\n"path.name" = "shop"\n"query.model" = "shop"\n'
)


def test_no_request_brings_a_fault_or_an_undescribed_answer(
    model_file, vague_shop, tmp_path, no_proxy
):
    write_csv(tmp_path / "queue.csv", [("text",), *zip(vague_shop.test_texts[:20])])
    (tmp_path / "schemathesis.toml").write_text(SETTINGS)
    with serving(
        model_file, "--review", tmp_path / "queue.csv", "--ledger", tmp_path / "l.db"
    ) as address:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{address}openapi.json"]
        command += ["--url", address, "--checks", ",".join(CHECKS), "--seed", "0"]
        command += ["--max-examples", "15", "--phases", "coverage,fuzzing"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert " generated" in done.stdout

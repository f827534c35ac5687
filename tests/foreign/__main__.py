"""python -m foreign windows|arm [PYTEST ARGUMENTS]    Given arguments replace the usual tests."""

import sys
import tempfile
from pathlib import Path

from foreign import exchange
from foreign.systems import ARM, ROOT, WINDOWS

# Left out: what needs Chromium, PyTorch, Dask, an encoder, schemathesis or the corpora.
NOT_UNDER_WINE = [
    "server/test_in_chromium",
    "server/test_app_in_chromium",
    "server/test_record_in_chromium",
    "server/test_openapi",
    "test_corpora",
    "test_docs",
    "encoders/test_encoders",
    "encoders/test_tuning",
    "core/test_jobs",
]
# QEMU runs one program, so no test can start another there.
UNDER_QEMU = ["kernels", "papers/test_methods_on_paper.py", "storage/test_stored_files.py"]
TESTS = {
    "windows": ["-n", "auto", *(f"--ignore=tests/{name}.py" for name in NOT_UNDER_WINE)],
    "arm": [*(f"tests/{name}" for name in UNDER_QEMU), "-k", "not resume"],
}

name, *arguments = sys.argv[1:]
system = {"windows": WINDOWS, "arm": ARM}[name]
system.install()
with tempfile.TemporaryDirectory(dir=system.folder) as folder:
    exchange.train(Path(folder, "here"))
    here, there = (Path("..", Path(folder).relative_to(ROOT), side) for side in ("here", "there"))
    system.python("-m", "foreign.exchange", here, there, folder=ROOT / "tests")
    exchange.check(Path(folder, "there"))
system.python("-m", "pytest", "-q", "-rfE", "-p", "no:cacheprovider", *(arguments or TESTS[name]))

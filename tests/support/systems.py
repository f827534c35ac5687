import os

import pytest

needs_posix = pytest.mark.skipif(os.name == "nt", reason="Windows has no such signal or limit")
needs_windows = pytest.mark.skipif(os.name != "nt", reason="python3 run.py windows runs it")

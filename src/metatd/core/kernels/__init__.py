"""The compiled inner loops, on the widest vector path that this CPU has."""

import os
from contextvars import ContextVar
from typing import TYPE_CHECKING

from metatd.core.kernels import _baseline

USES_AVX2 = _baseline.cpu_has_avx2() and os.environ.get("METATD_VECTOR_PATH") != "baseline"

if TYPE_CHECKING or not USES_AVX2:
    from metatd.core.kernels import _baseline as native
else:
    from metatd.core.kernels import _avx2 as native

# An executor gives its workers a flag of its own, and sets it on Ctrl-C.
stop_flag: ContextVar[native.StopFlag] = ContextVar("stop_flag", default=native.StopFlag())  # noqa: B039

__all__ = ["USES_AVX2", "native", "stop_flag"]

"""The compiled inner loops from cpp/. `native` is the AVX2 build if this CPU can run it."""

import os
from contextvars import ContextVar
from typing import TYPE_CHECKING

from metatd.core.kernels import _baseline

USES_AVX2 = _baseline.cpu_has_avx2() and os.environ.get("METATD_VECTOR_PATH") != "baseline"

if TYPE_CHECKING or not USES_AVX2:
    from metatd.core.kernels import _baseline as native
else:
    from metatd.core.kernels import _avx2 as native

# Long kernels poll this flag. An executor gives its workers a new one, and sets it on Ctrl-C.
stop_flag: ContextVar[native.StopFlag] = ContextVar("stop_flag", default=native.StopFlag())  # noqa: B039

__all__ = ["USES_AVX2", "native", "stop_flag"]

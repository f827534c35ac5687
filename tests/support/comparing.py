"""Comparing what the product gives now with what a release gave."""

import pytest


def assert_includes(now, then, rel=None):
    """An object may have gained fields. Nothing else may differ, but by rounding."""
    if isinstance(then, dict):
        for name in then.keys() - {"format"}:  # The model is a copy, in the present format.
            assert_includes(now[name], then[name], rel)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_includes(*pair, rel)
    else:
        assert now == (pytest.approx(then, abs=2e-3, rel=rel) if isinstance(then, float) else then)

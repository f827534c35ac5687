"""Saying what a promised precision will bring, and why a batch gets less."""

import logging
import math

import numpy as np

from metatd.confidence.held_out import LEAST_GROUPS
from metatd.confidence.profiles import Profiles, distinct
from metatd.confidence.promise import Promise
from metatd.confidence.verdict import Verdict
from metatd.core.messages import get_logger, plural
from metatd.model.pipeline import Pipeline

log = get_logger(__name__)

# Texts that repeat a training row get a warning if their precision falls this far short.
_REPEATS_TOLERANCE = 0.03


def _unit(pipeline: Pipeline) -> str:
    return "labels" if pipeline.training.multi_label else "answers"


def shortfalls(pipeline: Pipeline, promise: Promise) -> list[str]:
    """Why the precision cannot be promised, or can be only in part."""
    held_out = pipeline.held_out
    assert held_out is not None
    if held_out.counts_copies:
        return [
            "This model is from version 1, whose promise was too bold. None of the "
            f"{_unit(pipeline)} is automatic until you run metatd calibrate, or train it again."
        ]
    none_accepted = f"None of the {_unit(pipeline)} is accepted as it stands."
    if held_out.has_too_few_groups:
        groups = plural(held_out.groups or 0, "group")
        return [
            f"No promise can be made: the held-out rows come in {groups}, and it takes "
            f"{LEAST_GROUPS}. {none_accepted}"
        ]

    unreachable = f"A precision of {promise.precision:g} cannot be reached"
    found = []
    if not promise.labels.answers:
        best = math.floor(promise.labels.best_precision * 1000) / 1000
        if promise.seen.answers:
            none_accepted = "Only texts that repeat a training row can be automatic."
        found.append(
            f"{unreachable} on the {held_out.documents:,} held-out documents, which "
            f"support {best:g} at most. {none_accepted}"
        )
    on_repeats = promise.repeats.precision if promise.repeats else None
    if on_repeats is not None and on_repeats < promise.precision - _REPEATS_TOLERANCE:
        found.append(
            "For texts that repeat a training row, expect a precision of only "
            f"{on_repeats:.2f}, since such rows were not coded alike. metatd audit lists them."
        )
    if promise.ancestors and not promise.ancestors.answers:
        found.append(f"{unreachable} by backing off.")
    return found


def log_expectations(pipeline: Pipeline, promise: Promise) -> None:
    for shortfall in shortfalls(pipeline, promise):
        log.warning(shortfall)
    if not log.isEnabledFor(logging.INFO):
        return
    expected = []
    if promise.share:
        expected.append(
            f"{promise.share:.0%} of the {_unit(pipeline)} to be automatic "
            f"(scores from {promise.labels.threshold:.3f})"
        )
    if promise.backed_off_share:
        expected.append(f"{promise.backed_off_share:.0%} of the documents to back off")
    if expected:
        log.info(f"At a precision of {promise.precision:g}, expect {' and '.join(expected)}.")
    if promise.repeats and promise.repeats.precision is not None:
        log.info(
            "That is for new texts. For repeats of a training row, expect "
            f"{promise.repeats.share:.0%}, at a precision of {promise.repeats.precision:.2f}."
        )


def shift_warnings(verdict: Verdict, profiles: Profiles, subject: str) -> list[str]:
    """`subject` names the documents that were judged."""
    if not verdict.is_shifted:
        return []
    texts = distinct(profiles)
    signs = verdict.held_out.drift_signs(texts[~texts["is_seen"]])
    if verdict.branch_discounts is not None or verdict.class_excess:
        signs.append("their classes are spread differently")
    if verdict.new_share < 0.5:
        subject = f"{subject} mostly repeat training rows, but the others"
    how = f": {'; '.join(signs)}" if signs else ""
    result = "None is automatic" if verdict.is_unexplained else "More of them go to review"
    return [
        f"{subject} look unlike the training data{how}. {result}, so that the precision holds. To "
        "make more automatic, have a few hundred of them coded, and run metatd calibrate."
    ]


def log_verdict(verdict: Verdict, profiles: Profiles) -> None:
    for warning in shift_warnings(verdict, profiles, "These documents"):
        log.warning(warning)
    if not len(verdict.repeated):
        return
    scores = profiles["score"]
    is_doubted = scores < verdict.repeat_thresholds(profiles)
    is_doubted &= scores >= verdict.promise.thresholds(profiles)
    if is_doubted.any():
        texts = len(np.unique(profiles["fingerprint"][is_doubted]))
        log.info(
            f"{plural(int(is_doubted.sum()), 'row')} repeat just {plural(texts, 'text')}. They go "
            "to review, where each text is decided once, since one mistake would count so often."
        )

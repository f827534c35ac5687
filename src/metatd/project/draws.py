"""The model's answers that people have met at random in a queue: its draws and its spot checks."""

from collections import defaultdict

import numpy as np

from metatd.confidence.batch_sample import Sample
from metatd.core.ndarrays import Doubles
from metatd.project.codings import Answers, codings_of
from metatd.project.outcomes import Outcome
from metatd.project.standing import Standing
from metatd.project.versions import Version, versions
from metatd.review.check_plans import share_right
from metatd.storage.project_schema import MACHINE_SOURCES

_MODEL = MACHINE_SOURCES.index("model")
_FEW_DECISIONS = 100  # Added to each count, since the very first ones do not double what is known.
_LEAST_IN_TURN = 0.8


def decisions_learnt(standing: Standing, version: Version) -> int:
    return sum(0 < outcome.entry <= version.last_entry for outcome in standing.own.values())


def ages_by_coding(standing: Standing, in_use: Version) -> Doubles:
    """By a coding's number, as in confidence/batch_sample.py.

    It is NaN where the scores say nothing of this version's: they were no probabilities, or their
    version has been rolled back.
    """
    facts = standing.facts
    database = facts.batch.database
    learnt = {
        version.number: decisions_learnt(standing, version) + _FEW_DECISIONS
        for version in versions(database, facts.taxonomy.number)[: in_use.number]
        if version.facts["shares"]
    }
    codings = codings_of(database, facts.number)
    ages = np.full(codings[-1].number + 1 if codings else 0, np.nan)
    for coding in codings:
        if coding.version in learnt and in_use.number in learnt:
            ages[coding.number] = np.log2(learnt[in_use.number] / learnt[coding.version])
    return ages


def sample_of(standing: Standing, ages: Doubles) -> Sample:
    """Each has the answer and the score that it had when it was decided."""
    database = standing.facts.batch.database
    code_list = database.batches()[standing.facts.number].code_list
    codings = codings_of(database, standing.facts.number)
    starts = np.array([coding.entries_before for coding in codings])
    by_coding: defaultdict[int, dict[int, Outcome]] = defaultdict(dict)  # Then by wording.
    for outcome in standing.own.values():
        if outcome.draw and outcome.entry:
            by_coding[int(starts.searchsorted(outcome.entry)) - 1][outcome.wording] = outcome

    found = []
    for position, outcomes in by_coding.items():
        coding = codings[position]
        answers = coding.answers()
        last_turn = _last_turn_reached(standing, answers, list(outcomes.values()))
        for outcome in outcomes.values():
            answer = answers[outcome.place]
            is_random = answer["is_drawn"] and answer["turn"] <= last_turn
            if outcome.draw == "check":
                is_random = answer["is_auto"]
            if is_random and answer["source"] == _MODEL and np.isfinite(ages[answer["coding"]]):
                labels = coding.label_sets[answer["labels"]]
                hit = share_right(labels, outcome.labels, "model", code_list)
                found.append((answer["score"], ages[answer["coding"]], hit))
    return Sample(*np.array(found, float).reshape(-1, 3).T)


def _last_turn_reached(standing: Standing, answers: Answers, decided: list[Outcome]) -> float:
    """The turn up to which people have decided nearly all of a coding's draws.

    A draw that somebody picks from a list, before its turn, is no longer random.
    """
    firsts = standing.rows.firsts
    drawn = firsts[answers["is_drawn"][firsts]]
    drawn = drawn[np.argsort(answers["turn"][drawn])]
    is_decided = np.isin(standing.rows.wordings[drawn], [outcome.wording for outcome in decided])
    is_reached = is_decided.cumsum() >= _LEAST_IN_TURN * np.arange(1, len(drawn) + 1)
    return float(answers["turn"][drawn[is_reached]].max(initial=-np.inf))

"""What `--effort best` does: the encoders for the texts' language that fit in the time limit.

All costs follow from one measurement, the small encoder's speed on some of the texts.
"""

import math
import timeit
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec

from metatd.core.messages import get_logger, plural
from metatd.encoders.encoder import MOST_PIECES, Encoder, tokenizer_from
from metatd.encoders.files import tokenizer_file

log = get_logger(__name__)

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
LARGE_ENGLISH = "sentence-transformers/all-mpnet-base-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LARGE_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
USUAL_MINUTES = 20

_LARGER = {ENGLISH: LARGE_ENGLISH, MULTILINGUAL: LARGE_MULTILINGUAL}
_SAMPLE = 400
_MOST_FOREIGN_LETTERS = 0.02
_TOKENS_TIMED = 1000
_SHORT_LENGTHS = (64, 32)  # In tokens. They are tried if a whole piece of each text takes too long.
# Costs, in passes of the small encoder over the texts.
_LARGE_COSTS = {LARGE_ENGLISH: 8, LARGE_MULTILINGUAL: 3.5}
_EPOCH_COST = 7.5
_TUNING_COST = 2.5  # Beside the epochs.
_ALTERED_COST = 1.25  # A factor, since the promise is also measured on altered texts.
_OTHER_SECONDS = 15
_OTHER_SECONDS_PER_ROW = 0.002
# Tuning pays only with so many rows, and so many of each class.
_LEAST_ROWS = 2000
_LEAST_ROWS_PER_CLASS = 8
_ROWS_PER_CLASS_FOR_ONE_EPOCH = 100
_USUAL_EPOCHS = 2
_MOST_EPOCHS = 4


@dataclass(frozen=True)
class Plan:
    encoder: str
    most_tokens: int  # Of each text, in all its pieces.
    tuned: str | None = None
    epochs: int = 0


@dataclass(frozen=True)
class Workload:
    small: str  # The small encoder for the language.
    piece_tokens: int  # The most that it reads at once.
    lengths: Sequence[int]  # Of a sample of the texts, in tokens.
    seconds_per_token: float  # For the small encoder to read one token of every text.
    documents: int
    classes: int  # That have documents.

    def seconds(self, plan: Plan) -> float:
        def one_pass(most_tokens: int) -> float:
            tokens = sum(min(length, most_tokens) for length in self.lengths) / len(self.lengths)
            return tokens * self.seconds_per_token

        size = _LARGE_COSTS.get(plan.encoder, 1)
        seconds = _OTHER_SECONDS + _OTHER_SECONDS_PER_ROW * self.documents
        seconds += size * _ALTERED_COST * one_pass(plan.most_tokens)
        if plan.tuned:
            seconds += (_TUNING_COST + _EPOCH_COST * plan.epochs) * one_pass(self.piece_tokens)
        return seconds


def plans_by_merit(work: Workload, can_tune: bool, is_lavish: bool) -> Iterator[Plan]:
    """The most accurate first. Unless `is_lavish`, it leaves out those that gain least."""
    piece = work.piece_tokens
    encoders = [_LARGER[work.small], work.small]
    rows_per_class = work.documents / max(work.classes, 1)
    if can_tune and work.documents >= _LEAST_ROWS and rows_per_class >= _LEAST_ROWS_PER_CLASS:
        most = _MOST_EPOCHS if is_lavish else _USUAL_EPOCHS
        least = 1 if rows_per_class >= _ROWS_PER_CLASS_FOR_ONE_EPOCH else _USUAL_EPOCHS
        for epochs in range(most, least - 1, -1):
            for encoder in encoders if is_lavish else [work.small]:
                yield Plan(encoder, MOST_PIECES * piece, work.small, epochs)
    for encoder in encoders:
        for pieces in (MOST_PIECES, 4, 2, 1):
            yield Plan(encoder, pieces * piece)
    for length in _SHORT_LENGTHS:
        yield Plan(work.small, length)


def is_english(texts: Sequence[str]) -> bool:
    """Only for English does an English vocabulary need fewer tokens than a multilingual one."""
    letters = [letter for text in texts for letter in text[:1000] if letter.isalpha()]
    # It has a single token for any word in a script that it lacks.
    if sum(not letter.isascii() for letter in letters) > _MOST_FOREIGN_LETTERS * len(letters):
        return False
    counts = []
    for source in (ENGLISH, MULTILINGUAL):
        tokenizer = tokenizer_from(tokenizer_file(source).read_bytes())
        lines = (text[:1000].lower().encode(errors="replace").decode() for text in texts)
        counts.append(sum(len(tokenizer.encode(line).ids) for line in lines))
    return counts[0] <= counts[1]


def _sample_of(texts: Sequence[str]) -> Sequence[str]:
    return texts[:: 1 + len(texts) // _SAMPLE]


def _measured(
    encoder: Encoder, texts: Sequence[str], documents: int, classes: int, threads: int
) -> Workload:
    sample = _sample_of(texts)
    whole = encoder.reading(MOST_PIECES * encoder.most_tokens)
    lengths = [sum(map(len, whole.pieces_of(text))) for text in sample]
    # Texts of one length run together, so a small sample would be slower than the whole.
    typical = sorted(sample, key=len)[len(sample) // 2]
    length = len(encoder.tokens(typical))
    timed = [typical] * math.ceil(_TOKENS_TIMED / length)
    seconds = min(timeit.repeat(lambda: encoder.encode(timed), number=1, repeat=3))
    per_token = seconds / (length * len(timed)) * len(texts) / threads
    return Workload(encoder.source, encoder.most_tokens, lengths, per_token, documents, classes)


def choose_encoders(
    texts: Sequence[str], documents: int, classes: int, minutes: float | None, threads: int
) -> tuple[Encoder, Plan] | None:
    """`texts` are the documents, and then the classes' names. None if no encoder is quick enough.

    Without `minutes`, it takes up to the usual time, and only for what gains much.
    """
    parts = (texts[:documents], texts[documents:])
    are_english = all(is_english(_sample_of(part)) for part in parts if part)
    small = Encoder.find(ENGLISH if are_english else MULTILINGUAL)
    work = _measured(small, texts, documents, classes, threads)
    can_tune = all(map(find_spec, ("torch", "transformers")))
    limit = 60 * (minutes or USUAL_MINUTES)
    plans = list(plans_by_merit(work, can_tune, is_lavish=minutes is not None))
    plan = next((plan for plan in plans if work.seconds(plan) <= limit), None)
    if plan is None:
        needed = math.ceil(work.seconds(plans[-1]) / 60)
        log.warning(f"No encoder is used, since that needs a --time-limit of {needed} or more.")
        return None

    language = "are English" if are_english else "are not all English"
    is_whole = plan.most_tokens >= max(work.lengths)
    length = "whole" if is_whole else f"up to {plan.most_tokens} tokens"
    message = f"The texts and names {language}. {plan.encoder} reads them, {length}."
    if plan.tuned:
        message += f" {plan.tuned} is tuned for {plural(plan.epochs, 'epoch')}."
    log.info(f"{message} That takes about {plural(math.ceil(work.seconds(plan) / 60), 'minute')}.")
    if not can_tune and next(plans_by_merit(work, can_tune=True, is_lavish=True)).tuned:
        log.info("With the tune extra, it could also tune an encoder on these rows.")
    encoder = small if plan.encoder == work.small else Encoder.find(plan.encoder)
    return encoder.reading(plan.most_tokens), plan

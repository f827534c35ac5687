"""Requests that arrive together are answered in one call, which costs little more than one."""

import asyncio
from collections.abc import Hashable
from typing import NamedTuple

from metatd.core.errors import InputError
from metatd.data.documents import Texts
from metatd.model.drift import LEAST_DOCUMENTS
from metatd.model.prediction_batch import PredictionBatch
from metatd.model.predictions import Prediction, predictions_of
from metatd.model.predictor import Predictor
from metatd.server.monitoring import Monitor
from metatd.server.served import Served

_MOST_REQUESTS = 128  # In one call.
_MOST_CHARACTERS = 20_000  # Of a request that others should wait for.


class Answered(NamedTuple):
    predictions: list[Prediction]
    warnings: list[str]


_Waiting = list[tuple[Texts, asyncio.Future[Answered]]]


def _predict(predictor: Predictor, texts: Texts) -> tuple[PredictionBatch, list[Prediction]]:
    answers = predictor.answer(texts)
    return answers, predictions_of(answers, predictor)


class Gathering:
    """Nothing waits for company. A batch is whatever came in while the last one was answered."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._lines: dict[Hashable, tuple[_Waiting, asyncio.Task[None]]] = {}

    async def answer(self, served: Served, predictor: Predictor, texts: Texts) -> Answered:
        size = sum(len(text) for column in texts.columns for text in column)
        # With so many texts a request has doubts of its own.
        if not 0 < len(texts) < LEAST_DOCUMENTS or size > _MOST_CHARACTERS:
            return await self._answer(served, predictor, texts, with_doubts=True)
        if (key := (predictor, len(texts.columns))) not in self._lines:
            self._lines[key] = [], asyncio.create_task(self._work_off(key, served, predictor))
        future: asyncio.Future[Answered] = asyncio.get_running_loop().create_future()
        self._lines[key][0].append((texts, future))
        return await future

    async def _answer(
        self, served: Served, predictor: Predictor, texts: Texts, with_doubts: bool = False
    ) -> Answered:
        answers, predictions = await asyncio.to_thread(_predict, predictor, texts)
        self._monitor.note_answers(served, answers, predictions)
        if not (watch := predictor.watch()):
            return Answered(predictions, [])
        if with_doubts:
            watch.add(answers)
        return Answered(predictions, watch.shortfalls() + watch.doubts())

    async def _work_off(self, key: Hashable, served: Served, predictor: Predictor) -> None:
        waiting = self._lines[key][0]
        try:
            while batch := waiting[:_MOST_REQUESTS]:
                del waiting[:_MOST_REQUESTS]
                await self._settle(served, predictor, batch)
        finally:
            del self._lines[key]

    async def _settle(self, served: Served, predictor: Predictor, batch: _Waiting) -> None:
        try:
            together = Texts.join([texts for texts, _ in batch])
            predictions, warnings = await self._answer(served, predictor, together)
        except Exception as error:
            if isinstance(error, InputError) and len(batch) > 1:  # It is not the others' fault.
                for one in batch:
                    await self._settle(served, predictor, [one])
            for _, future in batch:
                if not future.done():
                    future.set_exception(error)
            return
        start = 0
        for texts, future in batch:
            own = predictions[start : (start := start + len(texts))]
            if not future.done():
                future.set_result(Answered(own, warnings))

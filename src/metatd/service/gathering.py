"""Requests that arrive together are answered in one call, which costs little more than one."""

import asyncio
from collections.abc import Hashable
from typing import NamedTuple

from metatd.core.errors import InputError
from metatd.data.documents import Texts
from metatd.model.answering import Answerer
from metatd.model.answers import Answers
from metatd.model.drift import LEAST_DOCUMENTS
from metatd.model.predictions import Prediction, predictions_of
from metatd.service.monitoring import Monitor
from metatd.service.served import Served

_MOST_REQUESTS = 128  # In one call.
_MOST_CHARACTERS = 20_000  # Of a request that others should wait for.


class Answered(NamedTuple):
    predictions: list[Prediction]
    warnings: list[str]


_Waiting = list[tuple[Texts, asyncio.Future[Answered]]]


def _predict(answerer: Answerer, texts: Texts) -> tuple[Answers, list[Prediction]]:
    answers = answerer.answer(texts)
    return answers, predictions_of(answers, answerer)


class Gathering:
    """Nothing waits for company. A batch is whatever came in while the last one was answered."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._lines: dict[Hashable, tuple[_Waiting, asyncio.Task[None]]] = {}

    async def answer(self, served: Served, answerer: Answerer, texts: Texts) -> Answered:
        size = sum(len(text) for column in texts.columns for text in column)
        # With so many texts a request has doubts of its own.
        if not 0 < len(texts) < LEAST_DOCUMENTS or size > _MOST_CHARACTERS:
            return await self._answer(served, answerer, texts, with_doubts=True)
        if (key := (answerer, len(texts.columns))) not in self._lines:
            self._lines[key] = [], asyncio.create_task(self._work_off(key, served, answerer))
        future: asyncio.Future[Answered] = asyncio.get_running_loop().create_future()
        self._lines[key][0].append((texts, future))
        return await future

    async def _answer(
        self, served: Served, answerer: Answerer, texts: Texts, with_doubts: bool = False
    ) -> Answered:
        answers, predictions = await asyncio.to_thread(_predict, answerer, texts)
        self._monitor.note_answers(served, answers, predictions)
        if not (watch := answerer.watch()):
            return Answered(predictions, [])
        if with_doubts:
            watch.add(answers)
        return Answered(predictions, watch.shortfalls() + watch.doubts())

    async def _work_off(self, key: Hashable, served: Served, answerer: Answerer) -> None:
        waiting = self._lines[key][0]
        try:
            while batch := waiting[:_MOST_REQUESTS]:
                del waiting[:_MOST_REQUESTS]
                await self._settle(served, answerer, batch)
        finally:
            del self._lines[key]

    async def _settle(self, served: Served, answerer: Answerer, batch: _Waiting) -> None:
        try:
            together = Texts.join([texts for texts, _ in batch])
            predictions, warnings = await self._answer(served, answerer, together)
        except Exception as error:
            if isinstance(error, InputError) and len(batch) > 1:  # It is not the others' fault.
                for one in batch:
                    await self._settle(served, answerer, [one])
            for _, future in batch:
                if not future.done():
                    future.set_exception(error)
            return
        start = 0
        for texts, future in batch:
            own = predictions[start : (start := start + len(texts))]
            if not future.done():
                future.set_result(Answered(own, warnings))

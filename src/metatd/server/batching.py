"""Predicts requests that arrive together in one call, which costs little more than one of them."""

import asyncio
from typing import NamedTuple

from metatd.confidence.verdict import LEAST_REPEATS
from metatd.core.errors import InputError
from metatd.data.documents import Texts
from metatd.model.predictions import Prediction, predictions_of
from metatd.model.predictor import Predictor
from metatd.model.promise_messages import shortfalls
from metatd.server.monitoring import Monitor
from metatd.server.registry import LoadedModel

_MAX_REQUESTS = 128  # In one call.
_MAX_CHARACTERS = 20_000  # A longer request is predicted alone, so that no other waits for it.


class Predicted(NamedTuple):
    predictions: list[Prediction]
    warnings: list[str]


class _WaitingRequest(NamedTuple):
    texts: Texts
    result: asyncio.Future[Predicted]


class _Queue(NamedTuple):
    waiting: list[_WaitingRequest]
    task: asyncio.Task[None]  # Kept here, since the event loop holds a task only weakly.


# Requests can share a call if they have the same predictor and number of text columns.
_QueueKey = tuple[Predictor, int]


class RequestBatcher:
    """No request waits for a batch to fill. A batch is whatever came during the previous call."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._queues: dict[_QueueKey, _Queue] = {}

    async def predict(self, model: LoadedModel, predictor: Predictor, texts: Texts) -> Predicted:
        characters = sum(len(text) for column in texts.columns for text in column)
        # A request that is large enough to be judged by its own texts goes alone too.
        if not 0 < len(texts) < LEAST_REPEATS or characters > _MAX_CHARACTERS:
            return await self._call_model(model, predictor, texts, is_one_request=True)

        key = (predictor, len(texts.columns))
        if key not in self._queues:
            self._queues[key] = _Queue([], asyncio.create_task(self._drain(key, model, predictor)))
        result: asyncio.Future[Predicted] = asyncio.get_running_loop().create_future()
        self._queues[key].waiting.append(_WaitingRequest(texts, result))
        return await result

    async def _drain(self, key: _QueueKey, model: LoadedModel, predictor: Predictor) -> None:
        waiting = self._queues[key].waiting
        try:
            while waiting:
                requests = waiting[:_MAX_REQUESTS]
                del waiting[:_MAX_REQUESTS]
                await self._predict_together(model, predictor, requests)
        finally:
            del self._queues[key]

    async def _predict_together(
        self, model: LoadedModel, predictor: Predictor, requests: list[_WaitingRequest]
    ) -> None:
        """Sets each request's result. One that is done already was cancelled, or is answered."""
        try:
            texts = Texts.join([request.texts for request in requests])
            predictions, warnings = await self._call_model(model, predictor, texts)
        except Exception as error:
            if isinstance(error, InputError) and len(requests) > 1:
                for request in requests:  # Only the request with the bad input should fail.
                    await self._predict_together(model, predictor, [request])
            for request in requests:
                if not request.result.done():
                    request.result.set_exception(error)
            return

        start = 0
        for request in requests:
            end = start + len(request.texts)
            if not request.result.done():
                request.result.set_result(Predicted(predictions[start:end], warnings))
            start = end

    async def _call_model(
        self, model: LoadedModel, predictor: Predictor, texts: Texts, is_one_request: bool = False
    ) -> Predicted:
        batch = await asyncio.to_thread(predictor.answer, texts)
        traffic = model.traffic
        promise = predictor.promise
        warnings = []
        if traffic:
            profiles = batch.profiles_or_blanks()
            if traffic.add(profiles):
                self._monitor.record_traffic(model.name, traffic)
            if promise:
                if is_one_request:
                    verdict, doubts = traffic.verdict_on_request(profiles, promise)
                else:
                    verdict, doubts = traffic.verdict(promise)
                batch = batch.under(verdict)
                warnings = shortfalls(predictor.pipeline, promise) + doubts

        if is_one_request:  # It may be large, and must not hold up the event loop.
            predictions = await asyncio.to_thread(predictions_of, batch, predictor)
        else:
            predictions = predictions_of(batch, predictor)
        self._monitor.record_predictions(model.name, predictions)
        return Predicted(predictions, warnings)

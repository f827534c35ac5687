"""What an operator sees: Prometheus metrics, and the access log."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cache
from logging.handlers import WatchedFileHandler
from pathlib import Path

import prometheus_client as prometheus
from prometheus_client import values
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.types import Scope

from metatd.core.errors import InputError
from metatd.model.prediction_batch import PredictionBatch
from metatd.model.predictions import Prediction
from metatd.server.served import Served

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_RECENT = 1000  # Texts. Earlier ones fade from the drift and the automatic share.


def _handler(path: str) -> logging.Handler:
    if path == "-":
        return logging.StreamHandler()
    try:
        return WatchedFileHandler(path, encoding="utf-8")  # It follows a rotation.
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


class Monitor:
    """With several workers, `shared` is the folder in which the library keeps their figures."""

    def __init__(self, access_log: str | None, logs_texts: bool, shared: Path | None) -> None:
        self._log, self._logs_texts = _handler(access_log) if access_log else None, logs_texts
        # The library chooses between memory and files once, but a program may serve again.
        values.ValueClass = values.get_value_class()  # type: ignore[no-untyped-call]
        self._registry = own = prometheus.CollectorRegistry()
        if shared:
            self._registry = prometheus.CollectorRegistry()
            MultiProcessCollector(self._registry, str(shared))  # type: ignore[no-untyped-call]

        # Each gives a function from some labels to their metric.
        def counter(name: str, help: str, *labels: str) -> Callable[..., prometheus.Counter]:
            return cache(prometheus.Counter(name, help, labels, "metatd", registry=own).labels)

        def gauge(name: str, help: str, *labels: str) -> Callable[..., prometheus.Gauge]:
            made = prometheus.Gauge(
                name, help, labels, "metatd", registry=own, multiprocess_mode="mostrecent"
            )
            return cache(made.labels)

        seconds = prometheus.Histogram(
            "request_seconds", "Latency", ["route"], "metatd", registry=own, buckets=_SECONDS
        )
        self._seconds = cache(seconds.labels)
        self._requests = counter("requests", "Requests", "route", "status")
        self._answers = counter("answers", "Texts answered", "model", "status")
        self._batches = counter("batches", "Calls of the model", "model")
        self._reloads = counter("reloads", "Replaced files, by worker", "model", "outcome")
        self._automatic = gauge("automatic_share", "Of recent answers with a status", "model")
        self._shift = gauge("drift_deviations", "Recent texts against held-out ones", "model", "of")
        self._drifting = gauge("drifting", "1 while texts are unlike the training data", "model")
        self._judged: dict[str, tuple[float, float]] = {}  # By model: automatic, and all.

    def close(self) -> None:
        if self._log:
            self._log.close()

    def metrics(self) -> bytes:
        return prometheus.generate_latest(self._registry)

    def note_request(self, scope: Scope, status: int, seconds: float, body: bytes) -> None:
        # The route's pattern, since a path can hold anything that a user typed.
        route = getattr(scope.get("route"), "path", "none")
        self._requests(route, status).inc()
        self._seconds(route).observe(seconds)
        if not self._log:
            return
        line = {
            "at": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "client": (scope["client"] or [None])[0],
            "reviewer": scope.get("reviewer"),
            "method": scope["method"],
            "route": route,
            "status": status,
            "milliseconds": round(seconds * 1e3, 1),
            "bytes": len(body),
            "model": scope.get("trace"),
        }
        if self._logs_texts:
            sent = {"query": scope["query_string"], "body": body}
            line |= {"path": scope["path"]} | {
                k: x.decode(errors="replace") for k, x in sent.items()
            }
        self._log.handle(logging.makeLogRecord({"msg": json.dumps(line)}))

    def note_answers(
        self, served: Served, answers: PredictionBatch, given: Sequence[Prediction]
    ) -> None:
        name, statuses = served.name, Counter(prediction.status for prediction in given)
        self._batches(name).inc()
        for status, count in statuses.items():
            self._answers(name, status or "none").inc(count)
        if judged := len(given) - statuses[None]:
            automatic, total = self._judged.get(name, (0, 0))
            kept = min(max(_RECENT - judged, 0) / max(total, 1), 1)
            automatic, total = automatic * kept + statuses["auto"], total * kept + judged
            self._judged[name] = automatic, total
            self._automatic(name).set(automatic / total)
        if drift := served.drift:
            drift.fade(max(_RECENT - len(given), 1))
            drift.add(answers)
            self._drifting(name).set(bool(drift.signs()))
            for look, shift in drift.shifts().items():
                self._shift(name, look).set(shift)

    def note_reload(self, name: str, succeeded: bool) -> None:
        self._reloads(name, "loaded" if succeeded else "failed").inc()

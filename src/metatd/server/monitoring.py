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
from metatd.model.predictions import Prediction
from metatd.server.traffic import RECENT_TEXTS, Traffic

_LATENCY_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


def _open_access_log(path: str) -> logging.Handler:
    if path == "-":
        return logging.StreamHandler()
    try:
        return WatchedFileHandler(path, encoding="utf-8")  # It follows a rotation.
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


class Monitor:
    """With several workers, prometheus_client keeps their figures in `shared_folder`."""

    def __init__(self, access_log: str | None, log_texts: bool, shared_folder: Path | None) -> None:
        self._access_log = _open_access_log(access_log) if access_log else None
        self._log_texts = log_texts
        # By model: how many of the recent predictions were automatic, and how many had a status.
        self._recent: dict[str, tuple[float, float]] = {}

        # The library chooses between memory and files once, but a program may serve again.
        values.ValueClass = values.get_value_class()  # type: ignore[no-untyped-call]
        registry = prometheus.CollectorRegistry()
        self._exported = registry
        if shared_folder:
            self._exported = prometheus.CollectorRegistry()
            MultiProcessCollector(self._exported, str(shared_folder))  # type: ignore[no-untyped-call]

        # Each metric is kept as a cached function from its labels' values to its series.
        def counter(name: str, help: str, *labels: str) -> Callable[..., prometheus.Counter]:
            metric = prometheus.Counter(name, help, labels, "metatd", registry=registry)
            return cache(metric.labels)

        def gauge(name: str, help: str, *labels: str) -> Callable[..., prometheus.Gauge]:
            metric = prometheus.Gauge(
                name, help, labels, "metatd", registry=registry, multiprocess_mode="mostrecent"
            )
            return cache(metric.labels)

        latency = prometheus.Histogram(
            "request_seconds",
            "Latency",
            ["route"],
            "metatd",
            registry=registry,
            buckets=_LATENCY_BUCKETS,
        )
        self._latency = cache(latency.labels)
        self._requests = counter("requests", "Requests", "route", "status")
        self._answers = counter("answers", "Texts answered", "model", "status")
        self._batches = counter("batches", "Calls of the model", "model")
        self._reloads = counter("reloads", "Replaced files, by worker", "model", "outcome")
        self._automatic = gauge("automatic_share", "Of recent answers with a status", "model")
        self._shift = gauge("drift_deviations", "Recent texts against held-out ones", "model", "of")
        self._drifting = gauge("drifting", "1 while texts are unlike the training data", "model")

    def close(self) -> None:
        if self._access_log:
            self._access_log.close()

    def metrics(self) -> bytes:
        return prometheus.generate_latest(self._exported)

    def record_request(self, scope: Scope, status: int, seconds: float, body: bytes) -> None:
        # The route's pattern, since a path can hold anything that a user typed.
        route = getattr(scope.get("route"), "path", "none")
        self._requests(route, status).inc()
        self._latency(route).observe(seconds)
        if not self._access_log:
            return
        line = {
            "at": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "client": scope["client"][0] if scope["client"] else None,
            "reviewer": scope.get("reviewer"),
            "method": scope["method"],
            "route": route,
            "status": status,
            "milliseconds": round(seconds * 1e3, 1),
            "bytes": len(body),
            "model": scope.get("model_version"),
        }
        if self._log_texts:
            line["path"] = scope["path"]
            line["query"] = scope["query_string"].decode(errors="replace")
            line["body"] = body.decode(errors="replace")
        self._access_log.handle(logging.makeLogRecord({"msg": json.dumps(line)}))

    def record_predictions(self, name: str, predictions: Sequence[Prediction]) -> None:
        self._batches(name).inc()
        statuses = Counter(prediction.status for prediction in predictions)
        for status, count in statuses.items():
            self._answers(name, status or "none").inc(count)
        if with_status := len(predictions) - statuses[None]:
            self._update_automatic_share(name, statuses["auto"], with_status)

    def record_traffic(self, name: str, traffic: Traffic) -> None:
        self._drifting(name).set(traffic.is_shifted())
        for feature, shift in traffic.drift().items():
            self._shift(name, feature).set(shift)

    def _update_automatic_share(self, name: str, new_automatic: int, new_total: int) -> None:
        """Scales the earlier counts down, to make room for the new ones among the recent texts."""
        automatic, total = self._recent.get(name, (0, 0))
        room = max(RECENT_TEXTS - new_total, 0)
        kept_share = min(room / max(total, 1), 1)
        automatic = automatic * kept_share + new_automatic
        total = total * kept_share + new_total
        self._recent[name] = (automatic, total)
        self._automatic(name).set(automatic / total)

    def record_reload(self, name: str, succeeded: bool) -> None:
        self._reloads(name, "loaded" if succeeded else "failed").inc()

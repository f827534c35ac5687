"""`serve`. This module loads without the `serve` extra."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial

from metatd.api.command import command
from metatd.core.errors import import_extra
from metatd.io.cells import as_labels
from metatd.io.files import closing_inputs
from metatd.model.pipeline import Pipeline
from metatd.review.file_queue import open_file_queue
from metatd.review.file_rows import QueueSettings
from metatd.review.importing import import_decisions, read_decisions
from metatd.review.ledger import Ledger
from metatd.review.ordering import ORDERS
from metatd.review.session import ReviewSession
from metatd.server.settings import ServeSpec, check_settings, model_sources
from metatd.storage.code_list import CodeList


@command(ServeSpec)
def serve(spec: ServeSpec) -> None:
    run_serve(spec)


def run_serve(spec: ServeSpec) -> None:
    """Serves until a signal comes."""
    for package in ("uvicorn", "fastapi", "prometheus_client", "watchfiles"):
        import_extra(package, "serve")
    from metatd.server.app import open_application
    from metatd.server.workers import run

    check_settings(spec)
    run(partial(open_application, spec), spec.host, spec.port, spec.workers)


@closing_inputs()
def open_review(
    spec: ServeSpec,
    pipeline: Pipeline,
    model_name: str,
    stack: ExitStack,
    rule_columns: Sequence[str] = (),
) -> ReviewSession:
    """Opens the queue and the first model's ledger, which stays open as long as `stack`.

    `model_name` stands for the pipeline in the ledger.
    """
    ledger_path = model_sources(spec)[0].ledger
    assert ledger_path is not None
    queue_settings = QueueSettings(
        order=spec.order or ORDERS[0],
        double_share=spec.double_share or 0,
        check_share=spec.check_share,
        precision=spec.precision,
        batch=spec.batch,
    )
    trained_columns = pipeline.training.columns
    read_options = spec.read_options(trained_columns)

    # The corrections are read first, so that a bad file leaves no new ledger behind.
    decisions = []
    if spec.corrections:
        columns = read_options.columns.replace(text=trained_columns.text)
        decisions = read_decisions(spec.corrections, columns, pipeline)
    ledger = stack.enter_context(closing(Ledger(ledger_path, for_writing=True)))
    if spec.corrections:
        code_list = CodeList.of_model(pipeline)
        import_decisions(spec.corrections, decisions, ledger, code_list, read_options.columns)

    queue = open_file_queue(
        spec.review,
        read_options,
        ledger,
        pipeline,
        model_name,
        queue_settings,
        keys=as_labels(spec.key, ""),
        rule_columns=rule_columns,
    )
    return ReviewSession(queue)

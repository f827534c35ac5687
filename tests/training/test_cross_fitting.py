import threading

import numpy as np
import pytest
from support.by_hand import rows_of

from metatd.core.jobs.executor import Executor
from metatd.training.cross_fitting import cross_fit, in_row_order


def test_without_an_executor_the_folds_run_in_turn_on_the_callers_thread():
    fits = cross_fit(lambda fold: (fold, threading.get_ident()), range(3), final_fit=pytest.fail)
    assert fits.by_fold == [(fold, threading.get_ident()) for fold in range(3)]
    assert fits.final is None


def test_the_final_fit_runs_beside_the_folds_on_the_idle_thread():
    all_running = threading.Barrier(3, timeout=60)

    def work(name):
        all_running.wait()
        return name

    fits = cross_fit(work, ["first", "second"], Executor(3), final_fit=lambda: work("final"))
    assert fits.by_fold == ["first", "second"]
    assert fits.final == "final"


def test_the_final_fit_is_left_to_the_caller_if_no_thread_is_idle():
    fits = cross_fit(str, range(4), Executor(2), final_fit=pytest.fail)
    assert fits.by_fold == ["0", "1", "2", "3"]
    assert fits.final is None


def test_the_folds_results_go_back_into_the_order_of_the_rows():
    by_fold = [[rows_of([[2]]), rows_of([[4]])], [rows_of([[1], [3]])]]
    assert in_row_order(by_fold, np.array([1, 0, 1, 0])).values.tolist() == [1, 2, 3, 4]

"""How much of the default's training runs on Dask's workers, by processor time."""

import os
import shutil
import subprocess
import sys
import time

from benchmarks.scale import SHAPES, in_another_process
from benchmarks.synthetic import write_corpus
from benchmarks.tasks import METATD, THREADS, WORK


def svm_seconds(dask_scheduler):
    return sum(
        seconds
        for key, seconds in dask_scheduler.cumulative_worker_metrics.items()
        if key[0] == "execute" and "run_job" in key and "thread-cpu" in key
    )


def cluster(shape):
    from distributed import Client, LocalCluster

    folder = WORK / shape
    in_another_process(write_corpus, folder, *SHAPES[shape])
    settings = {"n_workers": 1, "threads_per_worker": THREADS, "memory_limit": 0}
    with (
        LocalCluster(host="127.0.0.1", dashboard_address=None, **settings) as local,
        Client(local) as client,
    ):
        flags = ["--taxonomy", folder / "taxonomy.csv", "-o", folder / "model.metatd"]
        flags += ["--threads", str(THREADS), "--scheduler", local.scheduler_address]
        scheduler_start = time.process_time()  # The scheduler runs in this process.
        [worker_start] = client.run(time.process_time).values()
        process = subprocess.Popen([*METATD, "train", folder / "train.csv", *flags])
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("The training failed.")
        [worker_end] = client.run(time.process_time).values()
        on_workers = worker_end - worker_start
        elsewhere = usage.ru_utime + usage.ru_stime + time.process_time() - scheduler_start
        total = on_workers + elsewhere
        yield "seconds", total
        yield "svm_share", client.run_on_scheduler(svm_seconds) / total
        yield "worker_share", on_workers / total
        yield "speed_up", total / (elsewhere + on_workers / 8)  # Amdahl's law, for 8 machines.
    shutil.rmtree(folder)

"""Clusters, checkpoints, threads and forks."""

import multiprocessing
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest
from distributed import Client, versions
from support.shop import make_shop

import metatd
from metatd.core.jobs.checkpoints import Checkpoints
from metatd.core.jobs.dask_cluster import ClusterExecutor
from metatd.core.jobs.executor import Executor
from metatd.tree.svm_jobs import SvmJobs

pytestmark = pytest.mark.slow

TRAIN = [
    "train",
    "train.csv",
    "--taxonomy",
    "taxonomy.csv",
    "--method",
    "metatd",
    "--flatten",
    "50",
]


@pytest.fixture
def local_model(cli):
    """The bytes of a model whose training takes several jobs."""
    make_shop(2, documents=15_000, branching=(10, 10, 8)).write(Path())
    cli(*TRAIN, "-o", "local.metatd")
    return Path("local.metatd").read_bytes()


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two worker processes, on loopback."""
    meeting = tmp_path / "scheduler.json"
    common = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        meeting,
    ]
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *common]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        client = stack.enter_context(
            Client(scheduler_file=str(meeting), timeout=60, set_as_default=False)
        )
        client.wait_for_workers(2, timeout=60)
        yield client, workers


def test_a_cluster_gives_the_local_bytes_even_when_a_worker_is_killed(
    cli, local_model, cluster, monkeypatch
):
    client, workers = cluster
    address = client.scheduler.address
    sent = []
    register = Client.register_plugin
    monkeypatch.setattr(
        Client, "register_plugin", lambda c, p, name: sent.append(p.value) or register(c, p, name)
    )
    with monkeypatch.context() as patch:
        patch.setattr(Executor, "finish", None)  # No job may run here.
        cli(*TRAIN, "--scheduler", address, "-o", "remote.metatd")
    assert Path("remote.metatd").read_bytes() == local_model
    assert [type(value).__name__ for value in sent].count("CsrMatrix") == 1

    predict = ["predict", "local.metatd", "train.csv"]
    assert cli(*predict, "--scheduler", address).out == cli(*predict).out
    model, texts = metatd.load("local.metatd"), make_shop().texts
    assert model.predict(texts, scheduler=client) == model.predict(texts)
    assert not any(
        name.startswith("metatd")
        for names in client.run(lambda dask_worker: list(dask_worker.plugins)).values()
        for name in names
    )

    finish = ClusterExecutor.finish

    def killing(executor, jobs, order):
        assert len(order) > 3
        for result in finish(executor, jobs, order):
            workers[0].kill()
            yield result

    monkeypatch.setattr(ClusterExecutor, "finish", killing)
    cli(*TRAIN, "--scheduler", address, "-o", "survived.metatd")
    assert Path("survived.metatd").read_bytes() == local_model
    assert len(client.nthreads()) == 1


def test_a_cluster_counts_the_terms_and_learns_the_evidence(cluster, monkeypatch, tmp_path):
    client, _ = cluster
    shop = make_shop(documents=300)
    # The word vectors are learnt too, under this effort.
    train = partial(metatd.train, shop.texts, shop.labels, shop.taxonomy, effort="thorough")
    train(output=tmp_path / "local")
    monkeypatch.setattr("metatd.evidence.centroids.class_centroids", None)  # It must not run here.
    monkeypatch.setattr("metatd.training.text_pass.count_batch", None)
    train(output=tmp_path / "remote", scheduler=client)
    assert (tmp_path / "remote").read_bytes() == (tmp_path / "local").read_bytes()


@pytest.mark.usefixtures("shop_files")
def test_a_cluster_that_cannot_do_the_work_says_so(refused, cluster, monkeypatch):
    client, _ = cluster
    train = [*TRAIN, "--scheduler", client.scheduler.address, "-o", "m"]

    def limit(dask_worker, size):
        dask_worker.periodic_callbacks["memory_monitor"].stop()
        dask_worker.memory_manager.memory_limit = size

    def pause(dask_worker):
        dask_worker.memory_manager.memory_limit = None
        dask_worker.status = type(dask_worker.status).paused

    client.run(limit, size=1000)
    with monkeypatch.context() as patch:
        patch.setattr("metatd.core.jobs.dask_cluster._check_versions", lambda client: None)
        assert "Each Dask worker must hold" in refused(*train)
        client.run(pause)
        patch.setattr("metatd.core.jobs.dask_cluster._MAX_PAUSED_WAITS", 1)
        assert "paused at its memory limit" in refused(*train)
    ours = versions.get_versions()
    ours["packages"]["distributed"] = "2024.1.0"
    monkeypatch.setattr(versions, "get_versions", lambda **_: ours)
    assert "this machine has distributed 2024.1.0" in refused(*train)


@pytest.mark.usefixtures("shop_files")
def test_an_unreachable_scheduler_is_a_clear_error(refused):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert f"scheduler at {address}" in refused(*TRAIN, "--scheduler", address, "-o", "m")


@pytest.fixture
def jobs_run(monkeypatch):
    numbers = []
    run = SvmJobs.run
    monkeypatch.setattr(
        SvmJobs, "run", lambda problem, job: numbers.append(job) or run(problem, job)
    )
    return numbers


def test_a_killed_run_resumes_from_its_whole_jobs_only(cli, local_model, jobs_run):
    cli(*TRAIN, "-o", "plain.metatd")
    total = len(jobs_run)
    arguments = [*TRAIN, "--checkpoint", "work", "-o", "resumed.metatd"]
    with subprocess.Popen(
        [sys.executable, "-m", "metatd", *arguments], stderr=subprocess.DEVNULL
    ) as process:
        while len(list(Path().glob("work/*.npz"))) < 5 and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    cut_short, flipped, swapped, *whole = sorted(Path("work").glob("*.npz"))
    cut_short.write_bytes(cut_short.read_bytes()[:-30])
    content = bytearray(flipped.read_bytes())
    content[len(content) // 2] ^= 1
    flipped.write_bytes(content)
    swapped.write_bytes(whole[0].read_bytes())
    jobs_run.clear()
    assert "Resuming" in cli(*arguments).err
    assert len(jobs_run) == total - len(whole)
    assert Path("resumed.metatd").read_bytes() == local_model


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"cost": 2}, {"loss": "hinge"}, {"flatten": 4}, "text", "label"]
)
def test_work_from_other_data_or_settings_is_never_reused(shop, tmp_path, jobs_run, change):
    def train(texts=shop.texts, labels=shop.labels, **settings):
        jobs_run.clear()
        metatd.train(texts, labels, shop.taxonomy, method="rcut", checkpoint=tmp_path, **settings)
        return len(jobs_run)

    others = {
        "text": {"texts": [shop.texts[1], *shop.texts[1:]]},
        "label": {"labels": shop.labels[::-1]},
    }
    assert (train(), train()) == (1, 0)
    assert train(**others[change] if isinstance(change, str) else change) == 1


def test_a_full_disk_leaves_no_checkpoint_behind(shop, tmp_path, monkeypatch):
    def full_disk(file, *arrays):
        file.write(b"PK")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("numpy.savez", full_disk)
    with pytest.raises(metatd.InputError, match="No space left"):
        metatd.train(shop.texts, shop.labels, method="rcut", checkpoint=tmp_path)
    assert list(tmp_path.iterdir()) == []
    assert Checkpoints(tmp_path).finished("key", 3) == {}


def test_a_fresh_model_serves_many_threads_at_once(model, shop, tmp_path):
    model.save(tmp_path / "m")
    loaded, expected = metatd.load(tmp_path / "m"), model.predict(shop.test_texts)
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(lambda text: loaded.predict([text])[0], shop.test_texts)) == expected
        assert list(pool.map(loaded.predict, [shop.test_texts] * 16)) == [expected] * 16


def test_joblib_is_imported_only_for_counting_the_cores(model, tmp_path):
    model.save(tmp_path / "m")
    program = f"""
import sys, metatd
from metatd.core.jobs.executor import Executor
metatd.load({str(tmp_path / "m")!r}).classify("anything")
assert "joblib" not in sys.modules
import joblib
joblib.cpu_count = lambda: 7
assert Executor().threads == 7
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_model_works_after_a_fork(model, shop):
    expected, context = model.predict(shop.test_texts), multiprocessing.get_context("fork")
    child = context.Process(target=lambda: sys.exit(model.predict(shop.test_texts) != expected))
    child.start()
    child.join()
    assert child.exitcode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="It limits the address space.")
def test_running_out_of_memory_in_a_kernel_is_a_memory_error():
    program = """
import resource, numpy as np
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.core.kernels import native
n = 100_000
numbers = np.arange(n, dtype=np.int32)
rows = CsrMatrix(np.arange(n + 1), numbers, n, np.ones(n, np.float32))
solver = native.Solver()
solver.select(rows.matrix, numbers, numbers)
resource.setrlimit(resource.RLIMIT_AS, (2**33, 2**33))
settings = native.SolverSettings(1, False, 0, 1, 1, 0, 0)
try:
    solver.fit_multiclass(rows.pattern, numbers, settings, native.StopFlag())
except MemoryError:
    print("refused")
"""
    assert subprocess.check_output([sys.executable, "-c", program]) == b"refused\n"


@pytest.mark.usefixtures("shop_files")
@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_a_long_input_is_read_only_a_few_batches_ahead(cli, monkeypatch, command):
    from metatd.data import documents
    from metatd.io.tables import table
    from metatd.model.predictor import Predictor

    read = []
    lead = []
    chunks_of = table.chunks_of
    answer = Predictor.answer
    monkeypatch.setattr(documents, "BATCH_SIZE", 10)
    monkeypatch.setattr(table, "chunks_of", lambda *a: (read.append(1) or c for c in chunks_of(*a)))
    monkeypatch.setattr(
        Predictor, "answer", lambda *a, **k: lead.append(len(read) - len(lead)) or answer(*a, **k)
    )
    cli(command, "shop.metatd", "train.csv", "--threads", "2")
    assert len(lead) == 90
    assert max(lead) <= 6

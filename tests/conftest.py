import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings
from support.postgres import programs_folder, running_postgres
from support.shop import ENCODER, make_shop, make_vague_shop

import metatd
from metatd.cli import main
from metatd.encoders.files import locate

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


# A test that needs any of these is slow, as are those that are marked so.
SLOW_FIXTURES = {"corpora", "published", "encoder_folder", "postgres"}


def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def folder_from(variable):
    folder = os.environ.get(variable)
    if not folder or not Path(folder).is_dir():
        pytest.skip(f"{variable} names no folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def corpora():
    return folder_from("METATD_CORPORA")


@pytest.fixture(scope="session")
def published():
    return folder_from("METATD_PUBLISHED")


@pytest.fixture(scope="session")
def encoder_folder():
    try:
        return locate(ENCODER).folder
    except (metatd.InputError, metatd.MissingExtraError) as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def postgres():
    """The URL of a running server."""
    if not programs_folder():
        pytest.skip("PostgreSQL is not installed")
    with running_postgres() as url:
        yield url


@pytest.fixture(scope="session")
def shop():
    return make_shop()


@pytest.fixture(scope="session")
def multi_shop():
    return make_shop(most_labels=3)


@pytest.fixture(scope="session")
def model(shop):
    return metatd.train(shop.texts, shop.labels, shop.taxonomy)


@pytest.fixture(scope="session")
def vague_shop():
    return make_vague_shop()


@pytest.fixture(scope="session")
def vague_model(vague_shop):
    return metatd.train(vague_shop.texts, vague_shop.labels, vague_shop.taxonomy)


@pytest.fixture(scope="session")
def multi_model(multi_shop):
    return metatd.train(multi_shop.texts, multi_shop.labels, multi_shop.taxonomy)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and fails unless it ends with `status`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        capfd.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        outcome = Outcome(ended.value.code or 0, *capfd.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return run


@pytest.fixture
def refused(cli):
    """Runs a command that must end in one plain error, and returns the error."""

    def run(*arguments):
        outcome = cli(*arguments, status=2)
        [error] = [line for line in outcome.err.splitlines() if line.startswith("Error: ")]
        assert "Traceback" not in outcome.err
        return error

    return run


@pytest.fixture
def shop_files(cli, shop, model):
    """train.csv, test.csv, taxonomy.csv and shop.metatd, in the current folder."""
    shop.write(Path())
    model.save("shop.metatd")

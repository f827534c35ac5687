import shutil

import pytest
from support.projects import SHOP, new_project, rows

import metatd


@pytest.fixture(scope="session")
def trained_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project") / "year"
    new_project(folder).add_batch(rows(SHOP.test_texts[:400]), name="march")
    return folder


@pytest.fixture
def project(trained_folder, tmp_path):
    """A copy, whose batch `march` has just been coded by version 1 of `shelf`."""
    return metatd.Project(shutil.copytree(trained_folder, tmp_path / "year"))

import pytest


@pytest.fixture(scope="module")
def model_file(vague_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("service") / "shop.metatd"
    vague_model.save(path)
    return path


@pytest.fixture
def no_proxy(monkeypatch):
    """The real clients would send even loopback requests to a proxy that the machine names."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")

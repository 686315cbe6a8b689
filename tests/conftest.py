"""What all tests share: a cache of their own, the real data files, and the `gpu` marker."""

import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep compiled programs and downloads out of the user's cache, and theirs out of the tests."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent  # The workers of one session share what they compile.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RDSB_CACHE_DIR", str(folder / "cache"))
        patch.setenv("RDSB_OFFLINE", "1")  # Maps would otherwise fetch their coastlines.
        patch.delenv("RDSB_DATA_DIR", raising=False)
        yield


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data files, which lies beside the repository."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the real data files in ../shared/data, which are not in the repository")
    return SHARED / "data"


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import jax

        if jax.default_backend() != "gpu":
            pytest.skip("needs a GPU that JAX can use")


@pytest.fixture
def write(tmp_path):
    """`write(name, text)` saves a file in the test's folder and returns its path."""

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture
def empty_registry(monkeypatch):
    """Undo whatever the test registers."""
    from rdsb import registry

    monkeypatch.setattr(registry, "_factories", {category: {} for category in registry.BUILT_IN})
    monkeypatch.setattr(registry, "_plugins", [])

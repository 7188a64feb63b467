import gc
import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

# The workers already fill the cores, and keep many tables for the collector to look through.
for library in ("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(library, "1")
gc.set_threshold(100_000)

settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


# Few tests that take long. At the end, one would keep the run going while the cores stood idle.
SLOW = "desk lab docs browser workbooks processes stores kubernetes flame jumps".split()


def pytest_collection_modifyitems(items):
    def is_quick(item):
        name = item.path.stem.removeprefix("test_")
        return name not in SLOW and item.path.suffix != ".ipynb"

    items.sort(key=is_quick)
    gc.freeze()  # the modules and their cases stay to the end


def program(name):
    """Its path. A test that needs a missing program is skipped, except in CI."""
    path = shutil.which(name)
    if not path:
        (pytest.fail if os.environ.get("POSTMORTEM_SKIP_NOTHING") else pytest.skip)(
            f"needs {name} on the PATH"
        )
    return path


@pytest.fixture
def write(tmp_path):
    def write(content, name="file"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def folder(tmp_path, write):
    def folder(files):
        for name, content in files.items():
            write(content, f"evidence/{name}")
        return tmp_path / "evidence"

    return folder


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium-headless-shell")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking", "--disable-gpu"]
        )

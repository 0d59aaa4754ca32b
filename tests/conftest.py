import logging
import os
import sys
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from pkgutil import walk_packages
from shutil import which

import pytest
from hypothesis import HealthCheck, settings

import treegen

# As a plugin, its fixtures start each server once for all folders.
pytest_plugins = ["tests.codegen.sql.engines"]

os.environ.setdefault("PYSPARK_PYTHON", sys.executable)  # Spark's workers must match the driver

EXAMPLES = Path(__file__).parent.parent / "examples"

settings.register_profile(
    "treegen",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("treegen")
# Hypothesis also tries the constants of every module that is loaded. With all of them loaded, its
# examples do not depend on which tests ran earlier.
for module in walk_packages(treegen.__path__, "treegen."):
    if module.name != "treegen.__main__":
        with suppress(treegen.TreegenError):  # the estimators refuse an old scikit-learn
            import_module(module.name)


def pytest_addoption(parser):
    parser.addoption("--refresh-snapshots", action="store_true", help="rewrite tests/snapshots")
    parser.addoption("--slow", action="store_true", help="also run the slow tests, as CI does")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not (item.config.option.slow or os.environ.get("CI")):
        pytest.skip("slow; give --slow")


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """So that compiled models are not left in the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def caplog(caplog, monkeypatch):
    """Once PySpark is imported, its loggers make pytest's handler write JSON. Keep plain text."""
    plain = logging.Formatter("%(levelname)s %(message)s")
    monkeypatch.setattr(caplog.handler, "format", plain.format)
    return caplog


def need(found, what):
    """Skip a test that lacks an engine or library on a user's machine; fail it in CI."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found


def need_module(name):
    need(find_spec(name), name)


def need_program(name):
    return need(which(name), name)

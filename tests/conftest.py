import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

TESTS = Path(__file__).parent

# The commands under test run as child processes, which inherit all of this.
os.environ.setdefault("JAX_PLATFORMS", "cpu")
os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "highest"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
# The tests spend far longer compiling than running.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=1")
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(TESTS), str(TESTS.parent / "examples"), os.environ.get("PYTHONPATH")])
)
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.2"


def pytest_configure(config):
    """Many tests compile the same programs, so one session shares a compilation cache."""
    if not hasattr(config, "workerinput"):
        cache = tempfile.TemporaryDirectory(prefix="jaxlsvq-tests-")
        config.add_cleanup(cache.cleanup)
        os.environ["JAX_COMPILATION_CACHE_DIR"] = cache.name

    import jax

    jax.config.update("jax_num_cpu_devices", 2)


@pytest.fixture
def run_dir(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def lanes():
    """Makes `Lane`s, and ends their workers after the test."""
    from helpers import Lane

    with ExitStack() as stack:

        def make(*texts):
            lane = Lane(*texts)
            stack.callback(lane.env.close)
            return lane

        yield make

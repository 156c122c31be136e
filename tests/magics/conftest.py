import pytest

from tests.harness import Kernel


@pytest.fixture
def start_kernel(project):
    started = []

    def start(attended=False):
        started.append(kernel := Kernel(project, attended))
        assert kernel.run("%load_ext jupyter_planner").status == "ok"
        return kernel

    yield start
    for kernel in started:
        kernel.close()

"""Data that undo no longer keeps is freed at once, with no wait for the garbage collector."""

import gc
import weakref

import numpy as np
import pytest

from jupyter_planner import Planner
from tests.harness import code, plan
from tests.scripted import say


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize(
    "steps",
    [
        [code("big = big + 1")],
        [code("del big")],
        [code("big = big + 1", checks=["all(big[n] == 2 for n in range(3))"])],
        [code("big.sum()\n1 / 0"), code("big = big + 1")],
        [code("np.save('big.npy', big)\nbig = big + 1")],
    ],
    ids=["replaced", "deleted", "checked", "after a failure", "saved"],
)
def test_data_that_does_not_fit_in_the_undo_memory_is_freed(project, server, no_collector, steps):
    namespace = {"np": np, "big": np.ones(500_000)}
    old = weakref.ref(namespace["big"])
    server.add(plan("Change it"), *steps, say("Done."))
    run = Planner(namespace=namespace, undo_memory_mb=1).run("Change big", yes=True)
    assert run.status == "completed"
    assert old() is None

"""Seeds for the random tests: a few in `make test`, and the rest in `make test-long`.

`SEEDS=200` sets how many there are in all.
"""

import os

import pytest


def each_seed(quick, in_all):
    """Parameters for a test of one seed."""
    later = all_seeds(in_all)[quick:]
    return [*range(quick), *(pytest.param(seed, marks=pytest.mark.long) for seed in later)]


def all_seeds(count):
    """The seeds for a long test that looks at what they reach together."""
    return range(int(os.environ.get("SEEDS", count)))

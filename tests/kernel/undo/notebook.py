"""A namespace to run attempts in, and a picture of it that owes nothing to the code under test."""

import warnings
from collections import deque
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl

from jupyter_planner.kernel.joins import noting_joins
from jupyter_planner.kernel.undo.snapshot import Snapshot

PLENTY = 1 << 30


class Budgeted(Snapshot):
    """A snapshot with a budget of its own, which counts the bytes that it is allowed to copy."""

    def __init__(self, namespace, code, budget):
        self.nbytes = 0

        def room(total, needed):
            if total <= budget:
                self.nbytes = total
            return total <= budget

        super().__init__(namespace, code, room)


class Notebook(dict):
    def __init__(self, setup=""):
        super().__init__(__name__="__main__", np=np, pd=pd, pl=pl)
        self.run(setup)

    def run(self, code):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            exec(code, self)

    def attempt(self, code, budget=PLENTY):
        snapshot = Budgeted(self, code, budget)
        with noting_joins(snapshot.joins.append):
            self.run(code)
        return snapshot

    def step(self, code, budget=PLENTY):
        snapshot = self.attempt(code, budget)
        snapshot.seal()
        return snapshot

    def picture(self):
        return {k: (id(v), picture(v)) for k, v in self.items() if not k.startswith("__")}


def picture(value):
    match value:
        case pd.DataFrame():
            columns = [picture(value.iloc[:, i]) for i in range(value.shape[1])]
            return columns, picture(value.columns), picture(value.index), picture(value.attrs)
        case pd.Series():
            return value.name, str(value.dtype), picture(value.tolist()), picture(value.index)
        case pd.Index():
            return list(value.names), str(value.dtype), value.tolist()
        case pl.DataFrame():
            return [picture(column) for column in value.get_columns()]
        case pl.Series():
            return value.name, str(value.dtype), picture(value.to_list())
        case np.ndarray():
            return value.shape, str(value.dtype), value.flags.writeable, picture(value.tolist())
        case dict():
            return [(key, picture(item)) for key, item in value.items()]
        case list() | tuple() | deque():
            return [picture(item) for item in value]
        case set():
            return sorted(value)
        case SimpleNamespace():
            return picture(vars(value))
    return repr(value)

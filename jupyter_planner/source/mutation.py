"""The library calls that change an object in place, which undo and the set-up must both know."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from typing import TypeVar

from .syntax import words

T = TypeVar("T")

KNOWN_LIBRARIES = sys.stdlib_module_names | words(
    "numpy pandas polars pyarrow scipy sklearn statsmodels matplotlib mpl_toolkits pylab seaborn "
    "plotly altair IPython joblib tqdm duckdb dask pyspark sqlalchemy"
)
"""Packages that leave their arguments alone, except in the calls listed below."""
ADDERS = words(
    "append appendleft extend extendleft insert add update setdefault symmetric_difference_update"
)
"""Methods after which a container holds their arguments."""
CONTAINER_CHANGERS = ADDERS | words(
    "remove discard pop popleft popitem clear sort reverse rotate move_to_end subtract "
    "difference_update intersection_update"
)
DATA_CHANGERS = words(
    "fill resize put itemset setflags setfield isetitem insert_column replace_column drop_in_place "
    "setdiag eliminate_zeros sum_duplicates sort_indices __setitem__ __delitem__ "
    "fit fit_transform fit_predict partial_fit set_params set_output set_state "
    "__iadd__ __isub__ __imul__ __itruediv__ __ior__ __iand__"
)
"""Methods of arrays, tables, estimators and random generators."""
POSSIBLE_CHANGERS = words("partition scatter byteswap")
"""These only read on other types or with other arguments, as `str.partition` does."""
CHANGERS = CONTAINER_CHANGERS | DATA_CHANGERS | POSSIBLE_CHANGERS
ARGUMENT_CHANGERS = words(
    "shuffle copyto put putmask place put_along_axis fill_diagonal at setattr delattr setitem "
    "delitem readinto insort heapify heappush heappop heapreplace heappushpop "
    "iadd isub imul itruediv ior iand"
)
"""Functions that change their first argument."""
ESCAPES = words("array values to_numpy asarray __array__ _values _mgr base codes")
"""Ways to the memory of a table or a view, which copy-on-write does not guard."""


def reachable(start: Iterable[T], neighbours: Callable[[T], Iterable[T]]) -> set[T]:
    """These, their neighbours, and so on."""
    found = set(start)
    pending = list(found)
    while pending:
        new = set(neighbours(pending.pop())) - found
        found |= new
        pending += new
    return found

"""Read from code which table each variable was made from, and what was meant for its rows."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

_JOINS = frozenset({"merge", "join", "merge_asof", "merge_ordered", "join_asof", "sjoin"})
_FILTERS = frozenset(
    {"query", "filter", "remove", "dropna", "drop", "drop_nulls", "drop_null", "drop_nans"}
)
# After one of these, another number of rows is what was asked for.
_RESHAPES = frozenset(
    {"groupby", "group_by", "group_by_dynamic", "resample", "agg", "aggregate", "describe"}
    | {"head", "tail", "limit", "slice", "sample", "take", "iloc", "nlargest", "nsmallest"}
    | {"top_k", "bottom_k", "first", "last", "truncate", "xs", "gather", "gather_every"}
    | {"melt", "unpivot", "pivot", "pivot_table", "crosstab", "stack", "unstack", "explode"}
    | {"T", "transpose", "wide_to_long", "reindex", "asfreq", "upsample", "repeat"}
    | {"concat", "concat_tables", "vstack", "extend", "append", "train_test_split"}
    | {"value_counts", "unique", "nunique", "n_unique", "count", "size", "len", "null_count"}
    | {"sum", "mean", "median", "min", "max", "std", "var", "quantile", "mode", "corr", "cov"}
    | {"any", "all", "dtypes", "fit_resample"}
)
_BUILDERS = frozenset({"DataFrame", "Series", "table", "array", "empty", "zeros"})
_LOADERS = ("read_", "scan_", "load_", "from_")
_LIBRARIES = frozenset({"pd", "pandas", "pl", "polars", "pa", "pyarrow", "np", "numpy", "gpd"})


@dataclass(frozen=True)
class Origin:
    source: str = ""
    """The variable at the start of the chain of calls."""
    joined: tuple[str, ...] = ()
    """The variables that it was joined with; an empty name for any other expression."""
    how: str = ""
    """`left` if every join keeps just the source's rows, `outer` if any adds the others'."""
    filtered: bool = False
    reshaped: bool = False
    built: bool = False
    """Written out in the code, so that it is empty only on purpose."""
    narrowed: bool = False
    """Something was picked with `[]`, which may have been columns."""
    distinct: bool = False
    """Duplicates were dropped after that, as in `df[["k"]].drop_duplicates()`."""


class Lineage:
    """Where each variable that the code assigns comes from."""

    def __init__(self, code: ast.Module, is_table: Callable[[str], bool]) -> None:
        self.origins: dict[str, Origin] = {}
        """The last assignment counts."""
        self.loads: Counter[str] = Counter()
        """How often each variable is given a value that is not made from a table."""
        self.first_loaded: set[str] = set()
        """The variables whose first assignment is such a one."""
        made_from_tables: dict[str, Origin] = {}
        with suppress(RecursionError):
            for target, value in _assignments(code):
                origin = _trace(value, made_from_tables)
                if isinstance(target, ast.Tuple | ast.List):
                    origin = replace(origin, reshaped=True)
                for name in _names(target):
                    if origin.source and is_table(origin.source):
                        made_from_tables[name] = origin
                    else:  # As from `read_csv(path)`: a chain of calls starts anew here.
                        made_from_tables.pop(name, None)
                        self.loads[name] += 1
                        if name not in self.origins:
                            self.first_loaded.add(name)
                    self.origins[name] = origin


def _names(target: ast.expr) -> list[str]:
    items = target.elts if isinstance(target, ast.Tuple | ast.List) else [target]
    return [item.id for item in items if isinstance(item, ast.Name)]


def _assignments(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    for child in ast.iter_child_nodes(node):
        match child:
            case ast.Assign(targets, value):
                yield from ((target, value) for target in targets)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                yield target, value
            case ast.For(target=target):
                yield target, ast.List([], ast.Load())
                yield from _assignments(child)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.expr():
                pass
            case _:
                yield from _assignments(child)


def _trace(node: ast.expr, known: dict[str, Origin]) -> Origin:
    """Trace an expression's origin through method receivers only, ignoring their arguments.

    A `mean` inside a filter's condition does not reshape the table.
    """
    match node:
        case ast.Name(name):
            return known.get(name) or Origin(name)
        case ast.Await(value):
            return _trace(value, known)
        case ast.Attribute(value, name):
            origin = _trace(value, known)
            return replace(origin, reshaped=True) if name in _RESHAPES else origin
        case ast.Subscript(value, index):
            return _select(_trace(value, known), index)
        case ast.Call(ast.Attribute(owner, name)) if getattr(owner, "id", "") not in _LIBRARIES:
            return _call(_trace(owner, known), name, node.args, node)
        case ast.Call(ast.Attribute(attr=name) | ast.Name(name)):
            inputs = node.args or [k.value for k in node.keywords if k.arg == "left"]
            return _call(_trace(inputs[0], known) if inputs else Origin(), name, inputs[1:], node)
        case ast.List() | ast.Dict() | ast.Tuple():
            return Origin(reshaped=True, built=True)
    return Origin()


def _select(origin: Origin, index: ast.expr) -> Origin:
    if not isinstance(index, ast.Compare | ast.BinOp | ast.UnaryOp):
        origin = replace(origin, narrowed=True)
    rows = index.elts[0] if isinstance(index, ast.Tuple) and index.elts else index
    if isinstance(rows, ast.Slice):
        return replace(origin, reshaped=True) if rows.lower or rows.upper or rows.step else origin
    if isinstance(rows, ast.Constant | ast.List):
        return origin
    return replace(origin, filtered=True)


def _call(origin: Origin, name: str, arguments: list[ast.expr], call: ast.Call) -> Origin:
    keywords = {keyword.arg: keyword.value for keyword in call.keywords}
    if name in _BUILDERS:
        return Origin(reshaped=True, built=not origin.source)
    if name in _RESHAPES or name.startswith(_LOADERS):
        return replace(origin, reshaped=True)
    if name == "drop_duplicates":
        return replace(origin, filtered=True, distinct=origin.narrowed)
    if name in _FILTERS:
        return replace(origin, filtered=True)
    if name not in _JOINS:
        return origin
    given = keywords.get("how") or keywords.get("join_type")
    how = str(given.value) if isinstance(given, ast.Constant) else ""
    if how == "cross":
        return replace(origin, reshaped=True)
    if how == "left outer" or (not origin.joined and how == "left"):
        how = "left"
    elif how in ("outer", "full", "full outer", "right") or origin.how == "outer":
        how = "outer"
    elif how != origin.how:
        how = ""
    other = next(iter(arguments), None) or keywords.get("right") or keywords.get("other")
    while isinstance(other, ast.Subscript | ast.Attribute | ast.Call):
        other = other.func if isinstance(other, ast.Call) else other.value
    joined = other.id if isinstance(other, ast.Name) else ""
    return replace(origin, joined=(*origin.joined, joined), how=how)

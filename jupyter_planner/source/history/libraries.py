"""What calls into Python's and the data libraries' code do to the objects that they are given."""

from __future__ import annotations

import ast
import re
import sys
from enum import Enum, StrEnum, auto
from functools import lru_cache

from ..mutation import (
    ARGUMENT_CHANGERS,
    CHANGERS,
    CONTAINER_CHANGERS,
    DATA_CHANGERS,
    KNOWN_LIBRARIES,
)
from ..names import names_in
from ..syntax import last_name, magic_of, text_of, words


class Trait(Enum):
    USED_UP = auto()
    """It changes with any use: a generator, a file, a figure."""
    TABLE = auto()
    """A frame or an array: it copies what is put into it."""
    STOCHASTIC = auto()
    """An estimator that draws from NumPy's global generator."""
    INTERACTIVE = auto()
    """It holds what a person entered or a plan produced, which no code can make again."""
    IMMUTABLE = auto()
    """A string or a path, which no function can change."""
    CLASS = auto()
    """A class that the user wrote. It holds its methods."""
    CALLABLE = auto()
    """It may be a function or a class whose source we do not have."""
    PACKAGE = auto()
    """The settings and the module state of a package."""


class SharedState(StrEnum):
    """State of the whole process, which code uses without naming a variable."""

    NUMPY_RANDOM = "numpy.random"
    RANDOM = "random"
    TORCH_RANDOM = "torch"
    IMPORT_PATH = "sys.path"
    FOLDER = "cwd"
    ENVIRONMENT = "os.environ"


PROCESS = (SharedState.IMPORT_PATH, SharedState.FOLDER, SharedState.ENVIRONMENT)
_CACHED_NAMES = 1024
_CHANGER = re.compile(
    r"(partial_)?fit(_\w+)?|shuffle|load_state_dict|train|compile|register|unregister"
    r"|execute(many|script)?|exec_driver_sql|commit|rollback|create\w*View|__\w*(set|del)\w+__"
)
"""Methods, beyond those in `mutation`, that change a model, a database or a session."""
SHARES = words(
    "get pop popleft setdefault values items reshape ravel view transpose squeeze swapaxes "
    "to_numpy fit partial_fit set_params set_output cursor connect begin __enter__"
)
"""Methods that give back their object, or a part of it."""
PASSES_ON = words(
    "asarray asanyarray ravel reshape transpose squeeze getattr next min max vars choice"
)
GATHERS = re.compile(
    r"list|tuple|set|dict|sorted|reversed|zip|enumerate|iter|map|filter|copy|partial|deque"
    r"|defaultdict|tqdm|make_\w+|vectorize|lru_cache|cache|wraps|udf|(?!DataFrame|Series)[A-Z]\w*"
)
"""Functions whose result holds their arguments."""
CALLS_BACK = words("pipe map starmap imap filter reduce submit")
"""Functions and methods that call one of their arguments with the others."""
COPIES = words("list tuple set sorted copy")
"""Functions whose result holds only what is inside their arguments."""
MEASURES = words(
    "print display repr str format len type id hash bool int float dir help isinstance hasattr"
)
"""Built-in functions whose result shares nothing with their arguments."""
FITS = re.compile("fit|cross_val|split")
"""Calls in which an estimator or a splitter may draw random numbers."""
KEEPS_ITS_NAME = ARGUMENT_CHANGERS | words("rcParams options environ path")
"""Attributes of modules that act the same through a variable."""
INDEXERS = words("loc iloc at iat")
FACTS = words("shape ndim dtype dtypes empty")
"""Attributes that share nothing with their object."""
LEAVES_TABLE = re.compile(r"to_?(list|dict)\w*|iter\w+|rows|partition_by|apply|item")
INTERACTIVE_PACKAGES = ("jupyter_planner", "ipywidgets")

_RESULTS = {
    Trait.USED_UP: r"^itertools\.|\b(default_rng|RandomState|Generator|Random|SeedSequence|Faker"
    r"|iter|zip|map|filter|enumerate|reversed|open|StringIO|BytesIO|reader|DictReader|count|cycle"
    r"|chain|islice|cursor|subplots?|[fF]igure|subplot_mosaic)$",
    Trait.TABLE: r"^(pandas|polars)\.(DataFrame|Series|concat|merge)$"
    r"|^(pandas|polars)\.read_(csv|parquet|json|sql\w*|feather)$"
    r"|^numpy\.(array|zeros|ones|empty|full|arange|linspace)$",
    Trait.STOCHASTIC: r"(Random|KMeans|MLP|SGD|Tree|Boost|Bagging|Forest|Mixture|TSNE|Shuffle)\w*$",
    Trait.INTERACTIVE: rf"^({'|'.join(INTERACTIVE_PACKAGES)})\.",
    Trait.IMMUTABLE: r"^pathlib\.",
}
"""What functions return, by their full names."""
_ADVANCES = {
    SharedState.RANDOM: r"random\.[a-z]",
    SharedState.NUMPY_RANDOM: r"numpy\.random\.(?!default_rng)[a-z]|.*\.(sample|rvs)$"
    r"|.*\btrain_test_split$|sklearn\.(datasets\.make_|utils\.(shuffle|resample))",
    SharedState.TORCH_RANDOM: r"torch\.(rand|normal|bernoulli|multinomial|nn\.[A-Z])",
    SharedState.IMPORT_PATH: r"sys\.path\.(append|insert|extend|remove|pop)|site\.addsitedir",
    SharedState.ENVIRONMENT: r"os\.((put|unset)env|environ\.(update|setdefault|pop|clear))"
    r"|dotenv\.load_dotenv|%dotenv |%(set_)?env .*\w[= ]\S",
    SharedState.FOLDER: r"os\.chdir$|%(cd|pushd|popd) ",
}
"""The calls and magics that change each state."""
_SETTING = re.compile(
    r"set(?!diff|xor|p$)\w*|reset_option|use|rc|rcdefaults|register\w*|enable\w*|\w*[cC]onfig\w*"
    r"|filterwarnings|simplefilter"
)
_READING_FUNCTIONS = MEASURES | words("list tuple set dict sorted enumerate zip")
_READER = re.compile(
    r"(get|is|has|iter|list|to|_repr)_\w*|show|save(fig)?|write_(html|image)|summary|describe|info"
    r"|head|tail|keys|values|items|tables|collect|query|predict(_proba)?|score|copy|export|tell"
    r"|(hex)?digest|q?size|sum|mean|median|min|max|std|var|count"
    r"|debug|warning|error|exception|critical"
)
"""Methods that leave their object as it was."""
_DISPLAY = re.compile(
    r"(get|to|is|has|plot|show|print|display|draw|describe|predict|score|summar|transform|list"
    r"|explain|save|write|check|validate|fetch|visuali[sz]e|decision|report|render)\w*"
    r"|sample|glimpse|hist|boxplot|compute|close"
)
"""Methods that a set-up can do without, though they may draw on a figure or read a cursor."""
_NEW_TABLE = words("dropna drop_duplicates sort_values merge assign query sample")
_QUERY = re.compile(r"(?is)\s*(select|with|from|show|describe|summarize|explain)\b")
_SQL_WRITE = re.compile(r"(?i);\s*\w|([()]|analy[sz]e)\s*(insert|update|delete|merge)\s")


def changes_object(call: ast.Call, for_effect: bool) -> bool:
    """Whether a method may change its object. `for_effect`: its result is not used."""
    method, owner = last_name(call.func), getattr(call.func, "value", call)
    if last_name(owner) in ("plot", "style", "str", "dt", "cat") or is_query(call):
        return False
    if method in DATA_CHANGERS or _CHANGER.fullmatch(method):
        return True
    return for_effect and not _only_looks(method)


def changes_package(call: ast.Call, origin: str, for_effect: bool) -> bool:
    """Whether a function may change its package's settings, or DuckDB's default database."""
    name = origin.rpartition(".")[2]
    if origin in ("duckdb.sql", "duckdb.execute"):
        return not is_query(call)
    is_setting = _SETTING.fullmatch(name) is not None or "rcParams" in origin
    if is_unknown(origin) and (name in CONTAINER_CHANGERS or for_effect):
        return is_setting or not _only_looks(name)
    return for_effect and is_setting


def _only_looks(method: str) -> bool:
    """Whether a method that is called for no result is there to show something."""
    if method in CHANGERS:
        return False
    if _READER.fullmatch(method) or _DISPLAY.fullmatch(method) or hasattr(str, method):
        return True
    modules = [sys.modules.get(name) for name in ("pandas", "polars", "numpy")]
    kinds = ("DataFrame", "Series", "ndarray")
    return any(hasattr(getattr(m, kind, None), method) for m in modules for kind in kinds)


def only_shows(call: ast.Call) -> bool:
    """Whether it is a built-in function that calls nothing on its arguments but to read them."""
    return isinstance(call.func, ast.Name) and call.func.id in _READING_FUNCTIONS


def only_reads(call: ast.Call) -> bool:
    """Whether it is a method that is known to leave its object as it was."""
    if not isinstance(call.func, ast.Attribute):
        return False
    return _READER.fullmatch(call.func.attr) is not None or converts(call)


def converts(call: ast.Call) -> bool:
    """Whether its result is the object's data in another form, and no part of the object."""
    is_text = bool(call.args) and text_of(call.args[0]) is not None
    return last_name(call.func).startswith("to_") or (is_text and is_query(call))


def makes_new_table(call: ast.Call) -> bool:
    return last_name(call.func) in _NEW_TABLE and not _has_flag(call, "copy", default=True)


def is_in_place(call: ast.Call) -> bool:
    return _has_flag(call, "in_?place", default=False)


def may_overwrite(call: ast.Call, origin: str) -> bool:
    """Whether a keyword allows the call to use its arguments' memory for its own work."""
    if origin and is_in_place(call):
        return True
    if origin and _has_flag(call, "copy", default=True):
        return not origin.startswith("pandas.") and not origin.endswith("array")
    return _has_flag(call, r"overwrite_\w+", False) or _has_flag(call, "copy_[xX]", True)


def is_through_class(call: ast.Call) -> bool:
    """Whether it is a method that is given its object, as in `list.append(rows, 1)`."""
    return last_name(getattr(call.func, "value", call)) in ("list", "dict", "set", "ndarray")


def inputs_of(origin: str) -> int | None:
    """For a NumPy ufunc, how many of its arguments come before those that it writes to."""
    if not origin.startswith("numpy."):
        return None
    function = getattr(sys.modules.get("numpy"), "__dict__", {}).get(origin.removeprefix("numpy."))
    return getattr(function, "nin", None)


def _has_flag(call: ast.Call, names: str, default: bool) -> bool:
    """Whether one of these keywords may be given another value than its default."""
    for keyword in call.keywords:
        is_default = isinstance(keyword.value, ast.Constant) and keyword.value.value is default
        if not is_default and re.fullmatch(names, keyword.arg or ""):
            return True
    return False


def is_query(call: ast.Call) -> bool:
    name = last_name(call.func)
    if not ("sql" in name or "exec" in name or "query" in name):
        return False
    text = next(filter(None, map(text_of, ast.walk(call))), "")
    return _QUERY.match(text) is not None and not _SQL_WRITE.search(text)


def selects_a_copy(index: ast.expr) -> bool:
    """Whether an index is a mask or a list of columns, and so selects a copy."""
    match index:
        case ast.Tuple(parts):
            return any(map(selects_a_copy, parts))
        case ast.BinOp(op=ast.BitAnd() | ast.BitOr()) | ast.UnaryOp(ast.Invert()):
            return True
    return isinstance(index, ast.Compare | ast.List)


def trait_of_result(call: ast.Call, name: str) -> Trait | None:
    if "chunksize" in _keywords(call):
        return Trait.USED_UP
    trait = _trait_of(name)
    if trait is Trait.TABLE and name.startswith("numpy") and "object" in names_in(call):
        return None  # An array of objects holds what is put into it.
    return None if trait is Trait.STOCHASTIC and _is_seeded(call) else trait


@lru_cache(_CACHED_NAMES)
def _trait_of(name: str) -> Trait | None:
    return next((trait for trait, names in _RESULTS.items() if re.search(names, name)), None)


def is_unknown(origin: str) -> bool:
    """Whether an imported name comes from a package that may change its arguments."""
    package = origin.partition(".")[0]
    return package not in KNOWN_LIBRARIES and package not in INTERACTIVE_PACKAGES


def is_installed(package: str) -> bool:
    """Whether it would be found whatever `sys.path` was given."""
    file = getattr(sys.modules.get(package), "__dict__", {}).get("__file__") or ""
    return package in KNOWN_LIBRARIES or re.search(r"(site|dist)-packages", file) is not None


@lru_cache(_CACHED_NAMES)
def seeds(name: str) -> SharedState | None:
    found = re.fullmatch(r"(numpy\.random|random|torch)\.((manual_)?seed|set_?state)", name)
    return SharedState(found[1]) if found else None


def advances(call: ast.Call, name: str) -> SharedState | None:
    """The state that a call changes. `name` is a function's full name, or `.method`."""
    if name.endswith("_magic") and (magic := magic_of(call)):
        name = f"%{magic.name} {magic.line}"
    state = _state_of(name)
    return None if state and _is_seeded(call) else state


@lru_cache(_CACHED_NAMES)
def _state_of(name: str) -> SharedState | None:
    return next((state for state, names in _ADVANCES.items() if re.match(names, name)), None)


def _is_seeded(call: ast.Call) -> bool:
    return not _keywords(call).isdisjoint({"random_state", "seed", "rng"})


def _keywords(call: ast.Call) -> set[str | None]:
    return {keyword.arg for keyword in call.keywords}

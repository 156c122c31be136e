"""What calls into Python's and the data libraries' code do to the objects that they are given."""

from __future__ import annotations

import ast
import re
import sys
from enum import Enum, StrEnum, auto

from ..mutation import ARGUMENT_CHANGERS, CHANGERS, DATA_CHANGERS, KNOWN_LIBRARIES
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


class SharedState(StrEnum):
    """State of the whole process, which code uses without naming a variable."""

    NUMPY_RANDOM = "numpy.random"
    RANDOM = "random"
    TORCH_RANDOM = "torch"
    IMPORT_PATH = "sys.path"
    FOLDER = "cwd"
    ENVIRONMENT = "os.environ"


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
CHANGES_ARGUMENT = ARGUMENT_CHANGERS | {"next"}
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
    SharedState.ENVIRONMENT: r"os\.(putenv|environ\.(update|setdefault|pop))|dotenv\.load_dotenv"
    r"|%dotenv |%(set_)?env .*\w[= ]\S",
    SharedState.FOLDER: r"os\.chdir$|%(cd|pushd|popd) ",
}
"""The calls and magics that change each state."""
_SETTING = re.compile(
    r"set(?!diff|xor)\w*|reset_option|use|rc|register\w*|enable\w*|\w*[cC]onfig\w*"
)
_DISPLAY = re.compile(
    r"(get|to|is|has|plot|show|print|display|draw|describe|predict|score|summar|transform|list"
    r"|explain|save|write|check|validate|fetch|visuali[sz]e|decision|report|render)\w*"
    r"|head|tail|info|sample|glimpse|hist|boxplot|keys|items|values|count|collect|compute|close"
)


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
    return for_effect and (is_setting or (is_unknown(origin) and not _only_looks(name)))


def _only_looks(method: str) -> bool:
    """Whether a method that is called for no result is there to show something."""
    if method in CHANGERS:
        return False
    if _DISPLAY.fullmatch(method) or hasattr(str, method):
        return True
    modules = [sys.modules.get(name) for name in ("pandas", "polars", "numpy")]
    kinds = ("DataFrame", "Series", "ndarray")
    return any(hasattr(getattr(m, kind, None), method) for m in modules for kind in kinds)


def is_in_place(call: ast.Call) -> bool:
    flags = (k.value for k in call.keywords if k.arg in ("inplace", "in_place"))
    return any(getattr(flag, "value", True) is not False for flag in flags)


def is_query(call: ast.Call) -> bool:
    if not re.search("sql|exec|query", last_name(call.func)):
        return False
    text = next(filter(None, map(text_of, ast.walk(call))), "")
    return re.match(r"(?i)\s*(select|with|from|show|describe|summarize)\b", text) is not None


def selects_a_copy(index: ast.expr) -> bool:
    """A mask or a list of columns."""
    match index:
        case ast.Tuple(parts):
            return any(map(selects_a_copy, parts))
        case ast.BinOp(op=ast.BitAnd() | ast.BitOr()) | ast.UnaryOp(ast.Invert()):
            return True
    return isinstance(index, ast.Compare | ast.List)


def trait_of_result(call: ast.Call, name: str) -> Trait | None:
    if "chunksize" in _keywords(call):
        return Trait.USED_UP
    trait = next((trait for trait, names in _RESULTS.items() if re.search(names, name)), None)
    return None if trait is Trait.STOCHASTIC and _is_seeded(call) else trait


def is_unknown(origin: str) -> bool:
    """Whether an imported name comes from a package that may change its arguments."""
    package = origin.partition(".")[0]
    return package not in KNOWN_LIBRARIES and package not in INTERACTIVE_PACKAGES


def is_installed(package: str) -> bool:
    """Whether it would be found whatever `sys.path` was given."""
    file = getattr(sys.modules.get(package), "__dict__", {}).get("__file__") or ""
    return package in KNOWN_LIBRARIES or re.search(r"(site|dist)-packages", file) is not None


def seeds(name: str) -> SharedState | None:
    found = re.fullmatch(r"(numpy\.random|random|torch)\.((manual_)?seed|set_?state)", name)
    return SharedState(found[1]) if found else None


def advances(call: ast.Call, origin: str, stochastic: bool) -> SharedState | None:
    """The state that a call changes. `stochastic`: it involves an object with that trait."""
    magic, method = magic_of(call), last_name(call.func)
    name = f"%{magic.name} {magic.line}" if magic else origin or f".{method}"
    state = next((state for state, names in _ADVANCES.items() if re.match(names, name)), None)
    if stochastic and re.match("fit|cross_val|split", method):
        return SharedState.NUMPY_RANDOM
    return None if _is_seeded(call) else state


def _is_seeded(call: ast.Call) -> bool:
    return not _keywords(call).isdisjoint({"random_state", "seed", "rng"})


def _keywords(call: ast.Call) -> set[str | None]:
    return {keyword.arg for keyword in call.keywords}

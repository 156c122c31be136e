"""What calls into Python's and the data libraries' code do to the objects that they are given."""

from __future__ import annotations

import re
import sys
from enum import StrEnum

from ..mutation import ARGUMENT_CHANGERS, CHANGERS, KNOWN_LIBRARIES
from ..syntax import words


class SharedState(StrEnum):
    """State of the whole process, which code uses without naming a variable."""

    NUMPY_RANDOM = "numpy.random"
    RANDOM = "random"
    TORCH_RANDOM = "torch"
    IMPORT_PATH = "sys.path"
    FOLDER = "cwd"
    ENVIRONMENT = "os.environ"


CHANGER = re.compile(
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
INTERACTIVE_PACKAGES = words("jupyter_planner ipywidgets")
CHANGES_ARGUMENT = ARGUMENT_CHANGERS | {"next"}
USED_UP = words(
    "default_rng RandomState Generator Random SeedSequence Faker iter zip map filter enumerate "
    "reversed open StringIO BytesIO reader DictReader count cycle chain islice cursor subplots "
    "subplot figure Figure subplot_mosaic"
)
"""Functions whose result changes with any use: generators, files, figures."""
STOCHASTIC = re.compile(r"Random|KMeans|MLP|SGD|Tree|Boost|Bagging|Forest|Mixture|TSNE|Shuffle")
MAKES_TABLE = re.compile(
    r"(pandas|polars)\.(DataFrame|Series|concat|merge|read_(csv|parquet|json|sql\w*|feather))"
    r"|numpy\.(array|zeros|ones|empty|full|arange|linspace)"
)
LEAVES_TABLE = re.compile(r"to_?(list|dict)\w*|iter\w+|rows|partition_by|apply|item")
SETTING = re.compile(
    r"set(?!diff|xor)\w*|reset_option|use|rc|register\w*|enable\w*|\w*[cC]onfig\w*"
)

_DISPLAY = re.compile(
    r"(get|to|is|has|plot|show|print|display|draw|describe|predict|score|summar|transform|list"
    r"|explain|save|write|check|validate|fetch|visuali[sz]e|decision|report|render)\w*"
    r"|head|tail|info|sample|glimpse|hist|boxplot|keys|items|values|count|collect|compute|close"
)
_DATA_TYPES = (
    "pandas.DataFrame",
    "pandas.Series",
    "polars.DataFrame",
    "polars.Series",
    "numpy.ndarray",
)
_OWN_STATE = words("default_rng RandomState Generator SeedSequence PCG64 Random SystemRandom")


def only_looks(method: str) -> bool:
    """Whether a method that is called for no result is there to show something."""
    if method in CHANGERS:
        return False
    if _DISPLAY.fullmatch(method) or hasattr(str, method):
        return True
    owners = (name.partition(".") for name in _DATA_TYPES)
    return any(hasattr(getattr(sys.modules.get(m), kind, None), method) for m, _, kind in owners)


def is_unknown(origin: str) -> bool:
    """Whether an imported name comes from a package that may change its arguments."""
    package = origin.partition(".")[0]
    return package not in KNOWN_LIBRARIES and package not in INTERACTIVE_PACKAGES


def may_read_environment(package: str) -> bool:
    """Whether it may be a client that takes a key or a password from an environment variable."""
    return package not in KNOWN_LIBRARIES or package == "sqlalchemy"


def is_installed(package: str) -> bool:
    """Whether it would be found whatever `sys.path` was given."""
    file = getattr(sys.modules.get(package), "__dict__", {}).get("__file__") or ""
    return package in KNOWN_LIBRARIES or re.search(r"(site|dist)-packages", file) is not None


def seeds(name: str) -> SharedState | None:
    owner, _, function = name.rpartition(".")
    is_seed = function in ("seed", "manual_seed", "set_state", "setstate")
    return next((state for state in SharedState if is_seed and state == owner), None)


def draws(name: str, method: str, seeded: bool) -> SharedState | None:
    """The global generator that a call advances. `seeded`: it was given a seed of its own."""
    owner = name.rpartition(".")[0]
    if owner in (SharedState.NUMPY_RANDOM, SharedState.RANDOM):
        return None if method in _OWN_STATE else SharedState(owner)
    if re.match(r"torch\.(rand|normal|bernoulli|multinomial|nn\.[A-Z])", name):
        return SharedState.TORCH_RANDOM
    uses_numpy = method in ("sample", "rvs", "train_test_split") or re.match(
        r"sklearn\.(datasets\.make_|utils\.(shuffle|resample))", name
    )
    return SharedState.NUMPY_RANDOM if uses_numpy and not seeded else None


def changes_state(name: str) -> SharedState | None:
    if re.match(r"sys\.path\.(append|insert|extend|remove|pop)|site\.addsitedir", name):
        return SharedState.IMPORT_PATH
    if re.match(r"os\.(putenv|environ\.(update|setdefault|pop))|dotenv\.load_dotenv", name):
        return SharedState.ENVIRONMENT
    return SharedState.FOLDER if name == "os.chdir" else None

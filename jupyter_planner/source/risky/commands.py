"""Whether a call or a magic runs a command, installs packages, or runs code that we cannot see."""

from __future__ import annotations

import re

from ..syntax import Magic, words
from ..verdict import RiskKind
from .values import GAP, UNKNOWN, Call, shown

Harm = tuple[RiskKind, str]
"""The kind of risk, and what the line does."""

_SHELL = re.compile(
    r"os\.(system|popen|exec\w+|spawn\w+|posix_spawnp?|startfile|fork\w*|kill\w*|_exit|abort)$"
    r"|subprocess\.(run|call|check_call|check_output|Popen|getoutput|getstatusoutput)$"
    r"|asyncio\.(subprocess\.)?create_subprocess|(pty|pexpect)\.(spawn|run)|(sh|plumbum)\."
    r"|.*(get_ipython|InteractiveShell)\(\)\.(system\w*|getoutput)$|psutil\..*\.(kill|terminate)$"
)
_DYNAMIC = re.compile(
    r"(exec|eval|compile|__import__|(c|cloud|_)?pickle\.loads|dill\.loads|marshal\.loads?)$"
    r"|runpy\.|ctypes\.|code\.Interactive|timeit\.timeit$|yaml\.unsafe_load|types\.FunctionType"
    r"|.*\.exec_module$|.*(get_ipython|InteractiveShell)\(\)\.(run_\w+|ex|ev|magic|safe_exec\w+)$"
)
_INSTALL = re.compile(
    r"\b(pip3?|conda|mamba|micromamba|uv|apt|apt-get|brew|npm|poetry)\b"
    r".*\b((un)?install|add|remove|update)\b"
)
_REDIRECTION = re.compile(
    r"""(?:>>?|\btee\s+(?:-a\s)?)\s*(?:"([^"]+)"|'([^']+)'|([^\s;&|<>()'"]+))"""
)
_SERVER_CLIENT = re.compile(
    r"\b(psql|mysql|mongosh|redis-cli|sqlcmd|snowsql|bq|ssh|sendmail|git\s+(push|commit)"
    r"|(sqlite3|duckdb)\s.*(?i:insert|update|delete|import)"
    r"|(curl|wget)\s(.*\s)?(-X\s*(POST|PUT|PATCH|DELETE)|-[dFT]|--(data|json|form|post)))\b"
)
_POWERFUL = words("os shutil subprocess builtins __builtins__ pathlib importlib socket requests")
_SHELL_MAGICS = words(
    "! sx sc system bash sh zsh cmd script perl ruby python python2 python3 pypy alias "
    "rm rmdir mv cp shell"
)
_QUIET_MAGICS = words(
    "matplotlib config load_ext reload_ext autoreload aimport who whos who_ls pwd ls ll precision "
    "pinfo pinfo2 pdoc pdef psource psearch lsmagic magic history hist env set_env xmode pprint "
    "markdown latex html svg time timeit prun capture autoawait colors dirs dhist tb watermark"
)


def command_of(call: Call) -> str | None:
    """The command that a call runs, if it runs one."""
    first = call.argument(0, "args", "cmd", "command") or UNKNOWN
    if _SHELL.match(call.name):
        return " ".join(item.text for item in first.items or [first])
    return None


def command_in(magic: Magic) -> str | None:
    """The command that a magic runs, if it runs one."""
    name, line = magic.name, magic.line
    if name in _SHELL_MAGICS or (name in ("ls", "ll") and re.search(r"[;&|>`$\n]", line)):
        return f"{name} {line} {magic.body or ''}".lstrip("! ")
    return None


def redirected_to(command: str) -> list[str]:
    """The paths that a command sends its output to."""
    paths = [next(filter(None, groups)) for groups in _REDIRECTION.findall(command)]
    return [path for path in paths if not re.search(rf"[$*`{GAP}]|^/dev/", path)]


def lasting(command: str) -> str:
    """Describe a command's effect on a server that a second run would repeat, or return ""."""
    found = _SERVER_CLIENT.search(command)
    return f"the command {found[0].split()[0]}" if found else ""


def of_call(call: Call) -> Harm | None:
    name, first = call.name, call.argument(0, "args", "cmd", "command") or UNKNOWN
    if (command := command_of(call)) is not None:
        return _of_command(command)
    if re.match(r"(pip|ensurepip|micropip|piplite)\.", name):
        return RiskKind.INSTALL, "installs packages"
    if _DYNAMIC.match(name) and not (name == "timeit.timeit" and first.code):
        return RiskKind.DYNAMIC, f"uses {call.method}, which runs code that cannot be checked"
    second = call.argument(1) or UNKNOWN
    if (
        GAP in name
        or (name == "importlib.import_module" and not first.known)
        or (name == "getattr" and first.origin in _POWERFUL and not second.known)
    ):
        return RiskKind.DYNAMIC, "picks what to run by a name that is not known until it runs"
    return None


def of_magic(magic: Magic) -> Harm | None:
    """The harm that a magic may do. One that is not known to be harmless is a risk."""
    name, line = magic.name, magic.line
    if name in ("pip", "conda", "mamba", "micromamba", "uv"):
        if re.match(r"(pip )?(list|show|freeze|info|--version)\b", line):
            return None
        return RiskKind.INSTALL, f"changes the installed packages: {name} {shown(line)}"
    if (command := command_in(magic)) is not None:
        return _of_command(command)
    if (
        name not in _QUIET_MAGICS
        or (name == "config" and "Planner" in line)
        or (name in ("history", "hist") and "-f" in line)
    ):
        return RiskKind.DYNAMIC, f"uses %{name}, whose effect cannot be checked"
    return None


def _of_command(command: str) -> Harm:
    if _INSTALL.search(command):
        return RiskKind.INSTALL, f"changes the installed packages: {shown(command)}"
    return RiskKind.SHELL, f"runs a command: {shown(command, 'not known until it runs')}"

"""The code that we add to a plan's notebook: the change of folder, and the checks' asserts."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence

from ..source.syntax import plain_tree
from ..source.values import parameter_values

NO_PARAMETERS = "# This plan has no parameters."
_CHECKS = "# Checks"
_GO_HOME = """\
# Work from the folder of the notebook that made this plan, so that paths and imports hold.
def _go_to_notebook_folder(home, plans):
    import os, sys

    here = os.path.realpath(".")
    if not os.path.isdir(plans) or os.path.realpath(plans) == here:
        if os.path.realpath(os.path.join(home, plans)) == here:
            os.chdir(home)
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())


_go_to_notebook_folder(home={home}, plans={plans})
del _go_to_notebook_folder"""
_STRING = r"""(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")"""
_IS_TEXT = """
assert isinstance({name}, str), "{name} is text. Give it to papermill with -r, and not -p.\""""
_LOOKS_LIKE_A_NUMBER = re.compile(r"[\d.]+")


def _pattern(template: str, gap: str) -> str:
    return re.sub(r"\\\{\w+\\\}", lambda _: gap, re.escape(template))


_NAME = r"\w+"
_GO_HOME_PATTERN = re.compile(f"{_pattern(_GO_HOME, _STRING)}(?:{_pattern(_IS_TEXT, _NAME)})*")


def write_go_home(home: str, plans: str, parameters: str = "") -> str:
    """The code that changes to the notebook's folder.

    It also stops a run in which papermill has read a text parameter such as "04" as a number.
    """
    texts = {n: v for n, v in parameter_values(parameters).items() if isinstance(v, str)}
    names = [name for name, text in texts.items() if _LOOKS_LIKE_A_NUMBER.fullmatch(text)]
    guards = "".join(_IS_TEXT.format(name=name) for name in names)
    return _GO_HOME.format(home=repr(home), plans=repr(plans)) + guards


def is_go_home(code: str) -> bool:
    """Whether this is our unchanged folder cell. An edited one has to be shown at review."""
    return bool(_GO_HOME_PATTERN.fullmatch(code.strip()))


def write_checks(checks: Sequence[str]) -> str:
    return "\n".join([_CHECKS, *map(_write_assert, checks)])


def _write_assert(check: str) -> str:
    line = f"assert {check.strip()}"
    match plain_tree(line):
        case ast.Module(body=[ast.Assert(msg=None)]):
            return line
    return f"assert (\n{check}\n)"


def is_expression(check: str) -> bool:
    return plain_tree(_write_assert(check)) is not None


def read_checks(code: str) -> list[str] | None:
    """The expressions of a checks cell. None if it is not one, or holds other code too."""
    if not code.lower().startswith(_CHECKS.lower() + "\n") and code.strip() != _CHECKS:
        return None
    tree = plain_tree(code)
    asserts = [node for node in tree.body if isinstance(node, ast.Assert)] if tree else []
    if not tree or len(asserts) < len(tree.body):
        return None
    checks = [ast.get_source_segment(code, node.test) or "" for node in asserts]
    return [check if plain_tree(f"assert {check}") else f"({check})" for check in checks]


def asserted(code: str) -> list[str]:
    """The expressions of the asserts among this code's statements."""
    tree = plain_tree(code) if "assert" in code else None
    asserts = [node for node in tree.body if isinstance(node, ast.Assert)] if tree else []
    return [ast.unparse(node.test) for node in asserts]


def override_parameters(parameters: str, injected: str) -> str:
    """The `parameters` cell with the values that papermill gave."""
    given = {ast.unparse(node.targets[0]): ast.unparse(node) for node in _assignments(injected)}
    if not given:
        return parameters
    lines = parameters.split("\n") if parameters else []
    for node in reversed(_assignments(parameters)):
        if line := given.pop(ast.unparse(node.targets[0]), ""):
            lines[node.lineno - 1 : node.end_lineno] = [line]
    return "\n".join([*lines, *given.values()])


def _assignments(code: str) -> list[ast.Assign]:
    tree = plain_tree(code)
    return [node for node in tree.body if isinstance(node, ast.Assign)] if tree else []

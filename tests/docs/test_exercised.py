"""Each thing that a user can type, set or press is used by a test, or by an example that is run.

This only searches the tests' text. It finds a feature that was added with no test at all.
"""

import re
from pathlib import Path

import pytest

from tests.docs import inventory
from tests.docs.manual import PAGES, ROOT

TESTS = ROOT / "tests"
ONLY_LIST_THINGS = ("inventory.py", "test_reference.py", Path(__file__).name)


@pytest.fixture(scope="module")
def tests():
    paths = [
        path
        for path in TESTS.rglob("*.py")
        if path.name not in ONLY_LIST_THINGS and not path.is_relative_to(TESTS / "bench")
    ]
    examples = [b.text for one in PAGES for b in one.blocks if b.language in ("python", "sh")]
    return "\n".join([*(path.read_text("utf-8") for path in paths), *examples])


def as_a_string(label):
    """A label in quotes, or in a line that lists options. N stands for any value."""
    return re.escape(label).replace(r"\ N", r"\ \S+").join('""')


PATTERNS = {
    "flags": {flag: rf"[\"' ]{flag}[\"' \\=]|{flag}\n" for flag in inventory.FLAGS},
    "commands": {verb: rf"%plan {verb}\b" for verb in inventory.COMMANDS},
    "command line": {
        verb: rf'(?:cli|main)\(\[?"{verb}"|jupyter-planner {verb}'
        for verb in inventory.CLI_COMMANDS
    },
    "settings": {
        name: rf"[ (]{name}=|lanner\.{name} ?=|{setting.variable}"
        for name, setting in inventory.SETTINGS.items()
    },
    "variables": {name: name for name in inventory.VARIABLES},
    "tools": {name: rf'call\(\s*"{name}"' for name in inventory.TOOLS},
    "buttons": {label: as_a_string(label) for label in inventory.BUTTONS},
}


@pytest.mark.parametrize("kind", PATTERNS)
def test_each_is_used_by_some_test(kind, tests):
    assert PATTERNS[kind]
    unused = [name for name, pattern in PATTERNS[kind].items() if not re.search(pattern, tests)]
    assert sorted(unused) == []

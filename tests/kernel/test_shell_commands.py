"""A shell command that fails is a failed attempt, in a kernel and without one."""

import sys

import pytest

from jupyter_planner.data.outputs import output_text
from tests.kernel.steps import NoKernel, start_kernel

pytestmark = [pytest.mark.kernel, pytest.mark.skipif(sys.platform == "win32", reason="needs sh")]


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    with start_kernel(tmp_path_factory.mktemp("shell") / "work") as started:
        yield started


@pytest.fixture(params=["kernel", "no kernel"])
def place(request, tmp_path, monkeypatch):
    if request.param == "kernel":
        return request.getfixturevalue("kernel")
    monkeypatch.chdir(tmp_path)
    return NoKernel(tmp_path)


FAILING = {
    "command": ("!echo said; exit 3", 3, "exit 3", "said"),
    "then one that succeeds": ("!echo said; exit 3\n!echo later", 3, "exit 3", "said"),
    "before a pipe": ("!(echo said; exit 3) 2>&1 | tail -n 5", 3, "exit 3", "said"),
    "captured, before a pipe": ("lines = !(echo said; exit 3) | cat", 3, "exit 3", "said"),
    "in a loop": ("for n in (4, 0):\n    !echo said; exit {n}", 4, "exit {n}", "said"),
    "in a try": ("try:\n    !echo said; false\nexcept Exception:\n    pass", 1, "false", "said"),
    "captured": ("lines = !echo said; exit 3", 3, "exit 3", "said"),
    "search of no file": ("lines = !grep x absent.txt", 2, "grep x", "absent.txt"),
    "before a search": ("!echo said; false && grep x a", 1, "false", "said"),
    "%system": ("%system echo said; exit 3", 3, "exit 3", "said"),
    "alias": ("%cat absent.txt", 1, "cat absent.txt", "absent.txt"),
    "%%bash": ("%%bash\necho said\ncat absent.txt\necho later", 1, "cat absent", "1: cat absent"),
    "%%sh": ("%%sh\n# first\necho said\nfalse\necho later", 1, "false", "said"),
    "%pip": ("%pip install --no-index ./absent.whl", 1, "pip install", "ERROR"),
    "pytest": (
        "import sys\nopen('test_it.py', 'w').write('def test_it(): assert 0')\n"
        "!{sys.executable} -m pytest -q -p no:cacheprovider test_it.py",
        *(1, "-m pytest", "1 failed"),
    ),
}


@pytest.mark.parametrize("name", FAILING)
def test_a_command_that_fails_fails_the_attempt(place, name):
    code, status, command, printed = FAILING[name]
    ran = place.step(code)
    assert ran.failure["kind"] == "CommandFailed"
    assert f"exit status {status} " in ran.failure["message"]
    assert command in ran.failure["message"]
    assert "|| true" in ran.failure["hint"]
    assert printed in ran.text
    assert "later" not in ran.text


@pytest.mark.parametrize(
    ("code", "printed"),
    [
        ("!false || true\nprint('on')", "on"),
        ("found = !echo hay | grep needle\nprint(found)", "[]"),
        ("!echo hay | grep -c 'a && b'", "0"),
        ("%%bash\nfalse || true\necho on", "on"),
        ("%%bash --no-raise-error\nfalse\necho on", "on"),
        ("def f(word):\n    !echo {word} $word\nf('{{x}}')", "{{x}} {{x}}"),
        ("def f(word):\n    got = !echo {word}\n    return got.s\nprint(f('own'))", "own"),
        ("def f(word):\n    %env WORD={word}\nf('own')", "env: WORD=own"),
    ],
)
def test_an_allowed_failure_or_an_empty_search_passes(place, code, printed):
    ran = place.step(code)
    assert (ran.failure, output_text(ran.outputs)) == (None, printed)


def test_what_a_failed_command_follows_is_rolled_back(place):
    assert place.step("made = 1\n!false").failure["where"] == "!false"
    assert place.step("print('made' in globals())").text == "False\n"


def test_the_users_own_cell_goes_on_after_a_failed_command(kernel):
    kernel.step("!false")
    ran = kernel.cell("!false\nlines = !false\nprint('on')")
    assert (ran.status, ran.text) == ("ok", "on\n")


@pytest.mark.parametrize(
    "code", ["!yes | head -n 2", "!echo a | grep b | wc -l", "!false | cat || true"]
)
def test_a_pipeline_that_only_ends_early_or_finds_nothing_passes(place, code):
    assert not place.step(code).failure

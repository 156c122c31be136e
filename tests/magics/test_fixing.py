"""%plan fix in a real kernel, where no page can be reached."""

import pytest

from tests.harness import until
from tests.magics.editors import IMPATIENT
from tests.run.editing import edit_cell
from tests.scripted import say

pytestmark = pytest.mark.kernel


def test_with_nothing_to_fix_it_says_so_and_makes_no_request(start_kernel, server, project):
    kernel = start_kernel()
    kernel.run("%plan nonsense")
    executed = kernel.run("%plan fix why?")
    assert executed.status == "ok" and "There is nothing to fix" in executed.text
    assert not server.requests and not (project / "plans").exists()


def test_commands_accept_the_change_which_is_shown_to_copy(start_kernel, server):
    kernel = start_kernel(attended=True)
    kernel.run(IMPATIENT)
    kernel.run("total = summ([1, 2])")
    server.add(edit_cell(3, "total = sum([1, 2])"), say("It is sum."))
    kernel.run("%plan fix --out run it's a typo")
    until(lambda: kernel.value("run.status") == "waiting")
    asked = kernel.run("%plan show")
    assert "-total = summ([1, 2])" in asked.text and "Accept change" in asked.text
    assert "Fix cell [3]\nit's a typo" in server.requests[0]["messages"][1]["content"]
    assert "Code to copy:\ntotal = sum([1, 2])" in kernel.run("%plan approve").text
    assert kernel.value("total") == 3


def test_with_nobody_attached_yes_only_shows_the_code(start_kernel, server):
    kernel = start_kernel()
    kernel.run("total = summ([1, 2])")
    server.add(edit_cell(2, "total = sum([1, 2])"), say("It is sum."))
    assert "Code to copy" in kernel.run("%plan fix --yes").text
    assert kernel.value("'total' in globals()") is False


def test_a_cell_that_was_retyped_and_ran_needs_no_fix(start_kernel, server):
    kernel = start_kernel()
    kernel.run("total = summ([1, 2])")
    kernel.run("total = sum([1, 2])")
    assert "There is nothing to fix" in kernel.run("%plan fix").text

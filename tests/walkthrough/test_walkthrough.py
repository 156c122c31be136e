"""docs/walkthrough.md gives what it says, in a real JupyterLab."""

import os
import re

import nbformat
import pytest
from nbclient import NotebookClient

from tests.browser.conftest import need
from tests.browser.lab import Lab, Server, chromium, find_chromium
from tests.environments import environment_without_the_project, register_kernel
from tests.scripted import ScriptedServer
from tests.walkthrough import script
from tests.walkthrough.follow import follow

PAGE = (script.ROOT / "docs/walkthrough.md").read_text("utf-8")


def test_the_page_has_the_cells_and_the_words_that_are_typed():
    for text in (script.LOAD, script.GOAL, script.NEW_TITLE, script.CORRECTION):
        assert text in PAGE


@pytest.mark.browser
def test_each_step_gives_what_the_page_says_and_the_plan_runs_without_us(tmp_path):
    need(find_chromium(), "Chromium on PATH, or its path in the variable CHROMIUM")
    shown = {}
    with (
        ScriptedServer(script.reply_to) as model,
        Server(tmp_path, env=script.environment(model)) as server,
        chromium() as browser,
    ):
        lab = Lab(browser, server, height=1800)

        def look(name, _top, _bottom):
            shown[name] = " ".join(lab.page.locator(".jp-Notebook").all_text_contents())

        saved = follow(lab, "job", look)

    assert list(shown) == re.findall(r"\(pictures/(\w+)\.png\)", PAGE)
    for output in re.findall(r"```text\n(?:… )?(.*)\n```", PAGE):
        assert output in " ".join(shown.values())

    python = environment_without_the_project(tmp_path / "bare")
    register_kernel(python, os.environ["JUPYTER_DATA_DIR"], "bare")
    plan = nbformat.read(saved, 4)
    client = NotebookClient(
        plan, kernel_name="bare", resources={"metadata": {"path": saved.parent}}
    )
    outputs = [output for cell in client.execute().cells for output in cell.get("outputs", [])]
    assert re.findall(r"\d+", outputs[0].text) == ["52", "43", "24"]

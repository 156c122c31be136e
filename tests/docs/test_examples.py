"""The manual's examples run against the real product, and give the output that the page shows.

The blocks of a page run in order, in one notebook. `python` is a cell, `sh` is shell commands,
`markdown` is a file, and `text` is the output of the block before it. In an output, a line with
only `…` stands for any lines. `scripts.py` has the model's replies.
"""

import re
import shutil
from pathlib import Path

import pytest

from jupyter_planner import Planner
from tests.docs.manual import PAGES, README, ROOT, page
from tests.docs.notebook import command
from tests.docs.scripts import SCRIPTS
from tests.harness import code, plan, sent
from tests.scripted import say

NOT_RUN = {
    ("front-ends.md", "Colab"): "google.colab exists only in Colab.",
    ("models.md", "The embedded model"): "It downloads 3.4 GB, and can take half an hour.",
}
SERVERS = {
    "OpenAI": ("api.openai.com", "gpt-6.2-sol"),
    "Azure OpenAI": ("RESOURCE.openai.azure.com", "YOUR_DEPLOYMENT"),
    "Gemini": ("generativelanguage.googleapis.com", "gemini-3.8-flash"),
    "Claude": ("api.anthropic.com", "claude-sonnet-5-6"),
    "OpenRouter": ("openrouter.ai", "google/gemini-3.8-flash"),
    "Databricks": ("WORKSPACE.cloud.databricks.com", "databricks-claude-sonnet-4-6"),
    "Ollama": ("127.0.0.1:11434", "qwen3"),
    "vLLM": ("localhost:8000", "Qwen/Qwen3-8B"),
}
OWN_CLIENT = "Your own client"
CHECKED_APART = {("models.md", heading) for heading in (*SERVERS, OWN_CLIENT)}
"""Running these would send requests to other hosts. Each has a test below that sends none."""

PLAN_ID = r"(?:(?<=-)[0-9a-f]{6}(?=\.ipynb|\.md)|^[0-9a-f]{6}(?= ))"
VARIES = {PLAN_ID: "ID", r"[\d.]+k? tokens ·": "N tokens ·", r"127\.0\.0\.1:\d+": "HOST"}


def examples(one):
    left_out = CHECKED_APART | NOT_RUN.keys()
    return [block for block in one.blocks if (one.name, block.heading) not in left_out]


def comparable(text):
    """The lines that are not blank, without what varies from run to run."""
    for pattern, stand_in in VARIES.items():
        text = re.sub(pattern, stand_in, text, flags=re.MULTILINE)
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def matches(shown, real):
    pattern = "".join(
        r"(?:.*\n)+?" if line == "…" else re.escape(line) + r"\n" for line in comparable(shown)
    )
    # A request is shown as JSON, in which the lines of one message are joined by `\n`.
    lines = comparable(real.replace("\\n", "\n"))
    return re.fullmatch(pattern, "".join(f"{line}\n" for line in lines)) is not None


def run_commands(text):
    """Run shell commands, in which a plan's file has the id that it got in this test."""
    printed = ""
    for line in text.splitlines():
        for named in re.findall(r"plans/\S+", line):
            [real] = Path().glob(re.sub(PLAN_ID, "*", named))
            line = line.replace(named, str(real))
        said, passed = command(line)
        assert passed, f"{line}\n{said}"
        printed += said
    return printed, True


@pytest.mark.parametrize("one", [one for one in PAGES if examples(one)], ids=lambda one: one.name)
def test_a_pages_examples_give_the_output_that_it_shows(one, notebook, server):
    script, blocks = SCRIPTS[one.name], examples(one)
    files = [block for block in blocks if block.language == "markdown"]
    for name, block in zip(script.files, files, strict=True):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(block.text, "utf-8")
    server.add(*script.replies)
    if script.first_cell:
        notebook.cell(script.first_cell)

    runners = {"python": notebook.attempt, "sh": run_commands}
    waiting = [block for block in blocks if block not in files]
    while waiting:
        block = waiting.pop(0)
        where = f"docs/{one.name}:{block.line}"
        assert block.language in runners, f"{where} is neither an example nor its output."
        real, passed = runners[block.language](block.text)
        shown = waiting.pop(0).text if waiting and waiting[0].language == "text" else ""
        assert not shown or matches(shown, real), f"{where} really gives:\n{real}"
        assert passed or real.splitlines()[-1] in shown, f"{where} failed:\n{real}"

    assert len(server.requests) == len(script.replies)
    script.afterwards(notebook, server)


@pytest.mark.parametrize(
    ("shown", "agrees"),
    [
        ("a\nb\nc", True),
        ("…\nb\n…", True),
        ("a\nc", False),
        ("a\nb", False),
        ("…\nc\n…", False),
        ("…\nb\na\n…", False),
    ],
)
def test_an_output_may_leave_out_only_the_lines_that_it_marks(shown, agrees):
    assert matches(shown, "a\nb\nc") == agrees


def test_each_exception_and_script_belongs_to_an_example():
    places = [(one.name, block.heading) for one in PAGES for block in one.blocks]
    assert all(places.count(place) == 1 for place in CHECKED_APART | NOT_RUN.keys())
    assert SCRIPTS.keys() == {one.name for one in PAGES if examples(one)}


def set_up_for(heading):
    [block] = [block for block in page("models.md").blocks if block.heading == heading]
    return block.text


@pytest.mark.parametrize("heading", SERVERS)
def test_a_servers_set_up_selects_its_host_and_model(heading, monkeypatch):
    for line in set_up_for(heading).splitlines():
        name, value = re.fullmatch(r"export (\w+)=(\S+)(?: +#.*)?", line).groups()
        monkeypatch.setenv(name, value)
    planner = Planner(namespace={})
    model = planner.new_model(planner.options({}))
    assert (model.host, model.name) == SERVERS[heading]


def test_the_set_up_for_a_client_selects_its_host_and_model(notebook, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "YOUR_KEY")
    notebook.cell("%load_ext jupyter_planner")
    notebook.cell(set_up_for(OWN_CLIENT))
    planner = notebook.shell.magics_manager.registry["PlanMagics"].planner
    model = planner.new_model(planner.options({}))
    assert (model.host, model.name) == ("gateway.example.com", "my-model")


def test_the_readmes_cells_draft_a_plan_that_runs_once_it_is_approved(notebook, server, project):
    shutil.copytree(ROOT / "notebooks/data", project / "notebooks/data")
    [load] = [block.text for block in README.blocks if "%load_ext" in block.text]
    [cell, *_] = [block.text for block in README.blocks if block.text.startswith("%%plan")]
    notebook.cell(load)
    server.add(plan("Clean"), code("penguins = penguins.dropna()"), say("Done."))
    notebook.cell(cell)
    assert notebook.run.status == "review"
    assert cell.splitlines()[1] in sent(server)
    notebook.cell("%plan approve")
    assert notebook.run.status == "completed"

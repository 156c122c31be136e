"""The magics in a real kernel. No widget can report in here, so this is also the text fallback."""

import json

import pytest

from jupyter_planner import load_plan
from tests.harness import code, last_said, plan, sent, until
from tests.scripted import call, say, stall

pytestmark = pytest.mark.kernel

IMPATIENT = "import jupyter_planner.magics.waiting as w; w.REPORT_SECONDS = 0.5"


def saved(project):
    [path] = (project / "plans").glob("*.ipynb")
    return load_plan(path)


def test_loading_imports_nothing_slow(start_kernel):
    modules = start_kernel().value("list(__import__('sys').modules)")
    assert not {"openai", "nbformat", "pandas", "anywidget", "pydantic"} & set(modules)


def test_step_code_runs_as_a_cell_would(start_kernel, server, project):
    kernel = start_kernel()
    kernel.run("import asyncio, subprocess, sys, threading\n'mine'")
    kernel.run("1;")
    steps = {
        "magic": "%time timed = 5\ntimed",
        "await": "await asyncio.sleep(0.01)\nprint('awaited')",
        "figure": "import matplotlib.pyplot as plt\nplt.plot([1, 2]);",
        "table": "import pandas as pd\npd.DataFrame({'a': ['<b>']})",
        "thread": "t = threading.Thread(target=print, args=['child']); t.start(); t.join()",
        "progress": "for n in range(3):\n    print(f'\\r{n}', end='', file=sys.stderr)",
        "update": "handle = display('old', display_id=True)\nhandle.update('new')",
        "flood": "for n in range(300_000):\n    print(n)",
    }
    server.add(plan(*steps), code("input()"), *map(code, steps.values()), say("Done."))
    executed = kernel.run("%%plan --yes --out run\nAll kinds")
    assert executed.status == "ok", executed.text
    assert all("data" in output for output in executed.outputs), "Output leaked from a step."
    outputs = {step.title: step.outputs for step in saved(project).steps}
    assert outputs["magic"][-1]["data"]["text/plain"] == "5"
    assert [outputs[k][0]["text"] for k in ("await", "thread", "progress")] == [
        "awaited\n",
        "child\n",
        "2",
    ]
    assert [list(o["data"]) for o in outputs["figure"]] in (
        [["text/plain", "image/png"]],
        [["image/png", "text/plain"]],
    )
    assert "&lt;b&gt;" in outputs["table"][0]["data"]["text/html"]
    assert [o["data"]["text/plain"] for o in outputs["update"]] == ["'new'"]
    flood = outputs["flood"][0]["text"]
    assert flood.startswith("0\n1\n") and flood.endswith("299999\n") and len(flood) < 30_000
    assert "keyboard" in last_said(server.requests[2])
    assert kernel.value("[_, list(Out.values()), run.status]") == ["mine", ["mine"], "completed"]


def test_a_goal_is_literal_and_settings_come_from_config(start_kernel, server):
    kernel = start_kernel()
    goal = "Use {x} and $x, 'a' \"b\" \\n ''' 売上?"
    kernel.run("x = 'interpolated'\n%config Planner.model = 'configured'")
    kernel.run(f"%%plan\n{goal}")
    assert f"Goal: {goal}\n" in server.requests[0]["messages"][1]["content"]
    kernel.run("%%plan --model named\nOther")
    assert [request["model"] for request in server.requests] == ["configured", "named"]


def test_bad_input_gets_a_line_or_two_and_no_traceback(start_kernel, monkeypatch):
    kernel = start_kernel()
    kernel.run("import jupyter_planner.models.faults as f; f.FIRST_WAIT = 0.001")
    closed = "import socket; s = socket.socket(); s.bind(('127.0.0.1', 0))"
    kernel.run(
        f"{closed}\n%env JUPYTER_PLANNER_BASE_URL=http://127.0.0.1:{{s.getsockname()[1]}}/v1"
    )
    for source, advice in {
        "%%plan\n": "goal is empty",
        "%%plan --yolo\nGo": "--help",
        "%%plan --mode sometimes\nGo": "auto, always, off",
        "%%plan --max-iterations lots\nGo": "whole number",
        "%%plan --id nowhere\nGo": "%plan list",
        "%%plan --continue\nGo": "no earlier plan",
        "%%plan\nGo": "127.0.0.1",
        "%plan aprove": "%plan approve",
        "%plan open": "Name what to open",
        "%plan show missing": "%plan list",
        "%plan move 1": "step numbers",
    }.items():
        executed = kernel.run(source)
        [line] = executed.outputs[-1]["traceback"]
        assert executed.status == "error" and advice in line and "\n" not in line, source
    assert "--allow-risky" in kernel.run("%%plan --help\n").text
    assert "undo [N]" in kernel.run("%plan").text


@pytest.mark.parametrize(
    "source",
    [
        "get_ipython().run_cell_magic('plan', '--yes', 'Go') or None",
        "%%time\nget_ipython().run_cell_magic('plan', '--yes', 'Go')",
        "import jupyter_planner\njupyter_planner.Planner(yes=True).run('Go')",
        "import jupyter_planner\nawait jupyter_planner.Planner(yes=True).arun('Go')",
    ],
)
def test_it_works_however_it_is_called(start_kernel, server, source):
    kernel = start_kernel()
    server.add(plan("a"), code("import asyncio\nx = await asyncio.sleep(0.01, 7)"), say("Done."))
    assert kernel.run(source).status == "ok"
    assert kernel.value("x") == 7


def test_without_a_widget_commands_do_all_that_buttons_do(start_kernel, server, project):
    kernel = start_kernel(attended=True)
    kernel.run(IMPATIENT)
    server.add(call("ask_user", question="Which?", options=["A", "B"]), plan("One", "Two"))
    drafting, queued = kernel.start("%%plan --out run\nWork"), kernel.start("ahead = True")
    assert (kernel.finish(drafting).status, kernel.finish(queued).status) == ("ok", "aborted")
    until(lambda: kernel.value("run.status") == "waiting")
    assert "Two" in kernel.run("%plan answer 2").text
    server.add(plan("One", "Two", "Three"))
    for command in ("revise don't you need a third?", "edit 1 --title 'Uno' --check 'x > 0'"):
        assert kernel.run(f"%plan {command}").status == "ok"
    assert "don't you need a third?" in sent(server)
    for command in ("remove 2", "add Four", "move 3 2"):
        assert kernel.run(f"%plan {command}").status == "ok"
    server.add(code("x = 1"), code("y = 2"), code("z = 3"), say("All three."))
    assert "All three." in kernel.run("%plan approve").text
    assert [step.title for step in saved(project).steps] == ["Uno", "Four", "Three"]
    assert saved(project).decisions[0].choice == "B"
    kernel.run("%plan undo 2")
    assert kernel.value("[name in globals() for name in ('x', 'y', 'z', 'ahead')]") == [1, 0, 0, 0]
    server.add(say("Again."))
    kernel.run("%plan edit 2 --code 'y = 20'")
    assert "Again." in kernel.run("%plan resume").text and kernel.value("y") == 20
    assert "y = 20" in kernel.run("%plan cells").text
    assert "Request to" in kernel.run("%plan events").text
    assert "completed" in kernel.run("%plan list").text
    assert "Uno" in kernel.run("%plan show").text


def test_a_background_plan_leaves_the_kernel_free_and_can_be_stopped(start_kernel, server):
    kernel = start_kernel(attended=True)
    server.add(plan("a", "b"), code("a = 1"), stalled := stall())
    kernel.run("%%plan --yes --background --out run\nWork")
    assert stalled.started.wait(60) and kernel.value("a") == 1
    kernel.run("%plan stop")
    assert kernel.value("run.status") == "stopped"


def test_a_background_step_and_a_cell_never_interleave(start_kernel, server):
    kernel = start_kernel(attended=True)
    kernel.run("import asyncio; order = []")
    slow = "order.append('{0} in')\nawait asyncio.sleep(0.5)\norder.append('{0} out')"
    server.add(plan("a"), held := stall(code(slow.format("step"))), say("Done."))
    kernel.run("%%plan --yes --background --out run\nWork")
    assert held.started.wait(60)
    first = kernel.start(slow.format("cell"))
    held.release()
    kernel.finish(first)
    until(
        lambda: kernel.value("run.status") == "completed" or kernel.run(slow.format("cell")) is None
    )
    order = kernel.value("order")
    assert "step in" in order and order[1::2] == [e.replace(" in", " out") for e in order[::2]]


@pytest.mark.parametrize("options", ["", "--background"])
@pytest.mark.parametrize("pause", ["time.sleep(100)", "await asyncio.sleep(100)"])
def test_the_kernels_interrupt_ends_a_step_and_not_the_kernel(
    start_kernel, server, project, options, pause
):
    kernel = start_kernel(attended=bool(options))
    server.add(plan("a"), code(f"import asyncio, time\nx = 1\nopen('began', 'w').close()\n{pause}"))
    request = kernel.start(f"%%plan --yes --out run {options}\nWork")
    until((project / "began").exists)
    kernel.manager.interrupt_kernel()
    kernel.finish(request)
    until(lambda: kernel.value("run.status") == "stopped")
    assert kernel.value("'x' in globals()") is False


def test_interrupt_while_the_model_stalls_stops_the_plan(start_kernel, server):
    kernel = start_kernel()
    server.add(stalled := stall())
    request = kernel.start("%%plan --out run\nWork")
    assert stalled.started.wait(60)
    kernel.manager.interrupt_kernel()
    assert "stopped" in kernel.finish(request).outputs[-1]["traceback"][0]
    assert kernel.value("run.status") == "stopped"


def test_a_draft_is_approved_in_a_later_kernel(start_kernel, server):
    server.add(plan("a"), code("x = 5"), say("Done."))
    assert start_kernel().run("%%plan --draft --yes\nWork").status == "ok"
    assert len(server.requests) == 1
    later = start_kernel()
    assert later.run("%plan approve").status == "ok" and later.value("x") == 5


def test_commands_in_a_later_kernel_find_the_plan_as_it_was_saved(start_kernel, server, project):
    server.add(plan("a"))
    start_kernel().run("%%plan --draft\nWork")
    later = start_kernel()
    assert "no code yet" in later.run("%plan replay").text
    assert later.run("%plan reject").status == "ok" and saved(project).rejected


def test_a_follow_up_in_a_later_kernel_is_not_approved_in_advance(start_kernel, server):
    server.add(plan("a"), code("x = 5"), say("Done."), code("x = 0"))
    start_kernel().run("%%plan --yes\nWork")
    later = start_kernel()
    assert "needs approval" in later.run("%plan say zero it").text and later.value("x") == 5


@pytest.mark.long
def test_verify_ends_at_its_timeout_or_an_interrupt(
    start_kernel, server, project, tmp_path_factory, monkeypatch
):
    began = tmp_path_factory.mktemp("outside") / "began"
    monkeypatch.setenv("BEGAN", str(began))
    (project / "hanging.py").write_text(
        "import os, time\nos.mkdir(os.environ['BEGAN'])\ntime.sleep(600)"
    )
    hang = "import os\nif os.path.exists('hang'):\n    import hanging"
    server.add(plan("a"), code(hang), say("Done."))
    kernel = start_kernel()
    kernel.run("%%plan --yes\nWork")
    (project / "hang").touch()
    assert "did not end within 5 s" in kernel.run("%plan verify --timeout 5").text
    began.rmdir()
    request = kernel.start("%plan verify")
    until(began.exists)
    kernel.manager.interrupt_kernel()
    assert kernel.finish(request).status == "error"


def test_an_interrupt_ends_the_doctors_wait_for_a_silent_model(start_kernel, server):
    server.add(stall())
    kernel = start_kernel()
    request = kernel.start("%plan doctor")
    until(lambda: server.requests)
    kernel.manager.interrupt_kernel()
    assert "KeyboardInterrupt" in kernel.finish(request).text and kernel.value("1 + 1") == 2


def test_an_opened_file_runs_only_after_a_person_has_reviewed_it(start_kernel, server, project):
    (project / "todo.md").write_text("# Mine\n\n- [ ] Make x\n  ```python\n  x = 5\n  ```\n")
    nobody = start_kernel()
    nobody.run("%plan open todo.md --yes")
    assert "JUPYTER_PLANNER_TRUST" in nobody.run("%plan approve").text
    assert nobody.value("'x' in globals()") is False
    kernel = start_kernel(attended=True)
    kernel.run("%plan open todo.md --out run")
    until(lambda: kernel.value("[run.status, run.busy]") == ["review", False])
    assert "x = 5" in kernel.run("%plan show").text
    kernel.run("%plan approve")
    assert kernel.value("[x, run.status]") == [5, "completed"] and not server.requests
    assert "✓ 1. Make x — ran" in kernel.run("%plan verify").text


def test_an_opened_notebook_can_be_adapted(start_kernel, server, project):
    cells = [
        ("markdown", "# Load"),
        ("code", "x = 1"),
        ("markdown", "# Use"),
        ("code", "y = x + 1"),
    ]
    notebook = [{"cell_type": kind, "source": source, "metadata": {}} for kind, source in cells]
    (project / "old.ipynb").write_text(
        json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": notebook})
    )
    kernel = start_kernel(attended=True)
    kernel.run(f"{IMPATIENT}\n%plan open old.ipynb --out run")
    until(lambda: kernel.value("[run.status, run.busy]") == ["review", False])
    server.add(plan("Load the new data", "Use"), code("x = 10"), say("Adapted."))
    kernel.run("%plan revise use the new data")
    assert "x = 1" in sent(server)
    kernel.run("%plan approve")
    assert kernel.value("[y, run.answer]") == [11, "Adapted."]


def test_doctor_reports_without_printing_a_key(start_kernel, server, monkeypatch):
    monkeypatch.setenv("JUPYTER_PLANNER_API_KEY", "a-very-private-key")
    server.add(call("report_ready", ready=True))
    text = start_kernel().run("%plan doctor --privacy stats").text
    assert "private" not in text and "The model calls tools." in text and "is writable" in text
    assert "(--privacy)" in text and "(JUPYTER_PLANNER_MODEL)" in text

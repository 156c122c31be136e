"""Verify runs a plan in a scratch copy, from the state that it first found."""

import os
import tempfile

import pytest

from jupyter_planner.kernel.writes import scratch
from jupyter_planner.run.verify import verify_plan
from tests.run.writing import append, files, finished, sql


def verified(planner, run, **options):
    return verify_plan(planner.plans(), run.path, planner.options(options), None)


def test_verify_passes_and_leaves_the_files_and_databases_as_they_were(planner, server, project):
    for name in ("shop.db", "shop.duckdb"):
        sql(project / name, "create table sales (n int)")
    (project / "log").write_text("old")
    insert = (
        "import {0}\ncon = {0}.connect('{1}')\ncon.execute('insert into sales values (1)')\n"
        "con.commit()\nprint(con.execute('select * from sales').fetchall())\ncon.close()"
    )
    run = finished(
        planner,
        server,
        insert.format("sqlite3", "shop.db"),
        insert.format("duckdb", "shop.duckdb"),
        append("log", "!") + "\nprint(open('log').read())",
        "%%writefile labels.csv\ncat",
        f"import os\nprint(os.getcwd(), open({str(project / 'whole')!r}, 'a').write('x'))",
    )
    (project / "labels.csv").write_text("dog")
    before, times = files(project), [path.stat().st_mtime_ns for path in project.iterdir()]
    report = verified(planner, run)
    assert report.ok and all(step.matches for step in report.steps), report.text()
    assert files(project) == before
    assert [path.stat().st_mtime_ns for path in project.iterdir()] == times


@pytest.mark.long
@pytest.mark.parametrize("temporary", [".", "tmp"])
def test_a_project_that_holds_the_temporary_folder_is_verified(
    planner, server, project, monkeypatch, temporary
):
    (project / "tmp").mkdir()
    (project / "log").write_text("old")
    run = finished(planner, server, append("log", "!") + "\nprint(open('log').read())")
    before = files(project)
    monkeypatch.setattr(tempfile, "tempdir", str(project / temporary))
    report = verified(planner, run)
    assert report.ok and report.steps[0].matches, report.text()
    assert files(project) == before


def test_large_inputs_are_linked_and_cannot_be_written_through(planner, server, project):
    with (project / "large").open("wb") as file:
        file.truncate(scratch.SMALL + 1)
    (project / "helper.py").write_text("")
    look = "import os\nprint(os.path.islink('large'))"
    run = finished(planner, server, look, "import runpy\nrunpy.run_path('helper.py') and None")
    (project / "helper.py").write_text(
        "try:\n    open('large', 'w')\nexcept BaseException:\n    pass"
    )
    report = verified(planner, run, allow_risky=True)
    assert report.steps[0].difference == "was “False”, now “True”"
    assert "writes to large itself" in report.steps[1].error
    assert os.path.getsize(project / "large") == scratch.SMALL + 1


def test_an_error_in_showing_a_result_is_named(planner, server, project):
    (project / "divisor").write_text("1")
    source = "class A:\n    __repr__ = lambda _: str(1 / int(open('divisor').read()))\nA()"
    run = finished(planner, server, source)
    (project / "divisor").write_text("0")
    assert verified(planner, run).steps[0].error == "ZeroDivisionError: division by zero"

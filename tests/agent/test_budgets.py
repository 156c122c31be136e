"""What fits in a result follows the window, and the rest can be fetched."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_planner.agent.pages import Pages
from jupyter_planner.agent.parts import Part, render
from jupyter_planner.data.budget import Budget
from jupyter_planner.data.privacy import Privacy
from tests.harness import cell, code, last_said, plan, restarted, sent
from tests.scripted import call, calls, say

CUT = re.compile(r'\n\[([\d,]+) characters are cut here: read_output\(id="(\w+)"\)\]\n')
MORE = re.compile(r'read_output\(id="(\w+)", offset=(\d+)\)')


def test_a_result_grows_from_4_to_40_kb():
    sizes = [Budget.for_window(tokens).result for tokens in (8000, 32_000, 200_000, 1_000_000)]
    assert sizes[0] == 4000 < sizes[1] < sizes[2] == sizes[3] == 40_000


@given(st.text("ab 1é漢\n", max_size=60), st.integers(1, 200), st.integers(400, 3000))
def test_the_pages_of_a_cut_text_add_up_to_it(piece, times, budget):
    pages, text = Pages(Privacy.SAMPLES), piece * times
    shown = render(pages.fit([Part(text)], budget), Privacy.SAMPLES)
    assert len(shown.encode()) <= budget
    if cut := CUT.search(shown):
        rest, offset = "", 0
        while offset is not None:
            page, more = pages.read(cut[2], offset, budget)
            assert len(page.text.encode()) + len(more) <= budget
            rest, offset = rest + page.text, int(MORE.search(more)[2]) if more else None
        shown = shown[: cut.start()] + rest + shown[cut.end() :]
    assert shown.replace("\n", "") == text.replace("\n", "")


@pytest.mark.parametrize(("window", "reads"), [(400_000, 1), (8000, 6)])
def test_a_data_dictionary_takes_as_few_reads_as_the_window_allows(
    planner, server, project, window, reads
):
    entries = [f"column_{n}: what the value number {n} stands for, at length" for n in range(330)]
    (project / "dictionary.md").write_text("\n".join(entries))

    def read_on(request):
        told = last_said(request)
        offset = re.search(r"read_file with offset=(\d+)", told)
        if "column_329" in told:
            return say("Read.")
        return call("read_file", path="dictionary.md", offset=int(offset[1]) if offset else 0)

    server.script = read_on
    assert planner.run("Look", context_tokens=window).answer == "Read."
    assert len(server.requests) - 1 == reads and all(entry in sent(server) for entry in entries)


def test_a_long_output_can_be_read_to_its_last_line_by_following_the_advice(planner, server):
    def follow(request):
        told = last_said(request)
        if cut := CUT.search(told):
            return call("read_output", id=cut[2])
        more = MORE.search(told)
        return call("read_output", id=more[1], offset=int(more[2])) if more else say("Done.")

    server.add(plan("Print"), code("for n in range(4000):\n    print(f'line {n}.')"))
    server.script = follow
    assert planner.run("Work", yes=True).status == "completed"
    assert set(re.findall(r"line (\d+)\.", sent(server))) == set(map(str, range(4000)))


def test_a_cut_spares_the_warning_about_the_data(planner, server):
    cell(planner, "import pandas as pd\ndf = pd.DataFrame({'k': [1, 1, 1, 2]})")
    many = "\n".join(f"value_{n} = {n}" for n in range(400))
    server.add(plan("Join"), code(f"{many}\ndf = df.merge(df, on='k')\nprint('. ' * 9000)"))
    planner.run("Work", yes=True, context_tokens=8000)
    told = last_said(server.requests[2])
    assert "4 → 10 rows" in told and len(CUT.findall(told)) == 2 and len(told.encode()) <= 4000


def test_after_a_restart_older_work_can_still_be_read(planner, server):
    steps = [code(f"print('result {n}.', 'filler ' * 300)") for n in range(12)]
    server.add(plan(*(f"Part {n}" for n in range(13))), *steps)
    planner.run("Work", yes=True)

    def read_what_was_left_out(request):
        server.script = None
        told = request["messages"][1]["content"]
        assert "result 0." not in told and "result 11." in told
        return call("read_output", id=re.search(r'step\(s\):\n.*id="(\w+)"', told)[1])

    server.script = read_what_was_left_out
    restarted(planner).run("Work", yes=True, context_tokens=16_000)
    assert "result 0." in last_said(server.requests[-1])


@pytest.mark.parametrize(
    ("given", "advice"), [({"id": "o9"}, "again"), ({"offset": 10**7}, "from 0")]
)
def test_a_bad_id_or_offset_says_what_to_do(planner, server, given, advice):
    server.add(plan("a", "b"), code("print('x ' * 50_000)"))
    server.add(call("read_output", **{"id": "o1"} | given))
    planner.run("Work", yes=True)
    assert last_said(server.requests[3]).startswith("Error") and advice in last_said(
        server.requests[3]
    )


def test_a_number_in_a_column_that_the_users_display_hides_is_in_an_output(planner, server):
    cell(planner, "import pandas as pd\nwide = pd.DataFrame([range(7000, 7037)] * 19)")
    server.add(
        plan("Show"), code("with pd.option_context('display.max_columns', 4):\n    print(wide)")
    )
    server.add(say("The middle column holds 7018."))
    run = planner.run("Work", yes=True)
    assert "7018" in last_said(server.requests[2]) and "7018" not in json.dumps(
        run.plan.cells[0].outputs
    )
    assert (run.status, run.plan.ungrounded) == ("completed", [])


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("mode", ["auto", "always"])
def test_every_request_has_the_same_tools_and_n_steps_take_n_plus_2(planner, server, api, mode):
    cell(planner, "import pandas as pd\nsales = pd.DataFrame({'units': [1], 'price': [2.5]})")
    server.add(plan(*"abc"), *(code(f"{name} = 1") for name in "abc"), say("Done."))
    assert planner.run("Summarise the sales", yes=True, api=api, mode=mode).status == "completed"
    first = server.requests[0]
    assert [request["tools"] for request in server.requests] == [first["tools"]] * 5
    assert all(f'"{name}"' in json.dumps(first) for name in ("query", "explore", "advance"))
    assert len(json.dumps(first, separators=(",", ":"))) <= 6000


@pytest.mark.parametrize(
    "read",
    [call("read_file", path="missing.csv"), call("query", sql="FROM nowhere"), call("inspect")],
)
def test_a_failed_read_skips_nothing(planner, server, read):
    server.add(calls(read, plan("a")))
    assert planner.run("Work").status == "review"


def test_the_planner_can_count_keys_before_any_approval(planner, server, project):
    (project / "shops.csv").write_text("shop,town\n1,Ely\n1,Rye\n2,Wye\n")
    cell(planner, "import pandas as pd\nsales = pd.DataFrame({'shop': [1] * 40 + [2] * 7})")
    sql = "```sql\nSELECT count(*) AS n FROM sales JOIN 'shops.csv' USING (shop)\n```"
    server.add(call("query", sql=sql), say("The join has 87 rows."))
    run = planner.run("How large is the join?", mode="always")
    assert (run.status, run.plan.ungrounded, len(server.requests)) == ("completed", [], 2)


def test_a_users_own_function_named_query_takes_the_place_of_ours(planner, server):
    def query(words: str) -> str:
        """Search the catalogue."""
        return f"Found {words}"

    planner.tools = (query,)
    server.add(call("query", words="tea"), say("Done."))
    planner.run("Work", yes=True)
    assert "Found tea" in last_said(server.requests[1]) and "DuckDB" not in sent(server)


@pytest.mark.parametrize(
    "written",
    ["```python\nx = 1\n```", "```\nx = 1\n```\n", " ```py\n  x = 1\n  ```", "```python\nx = 1"],
)
def test_code_in_a_markdown_fence_runs(planner, server, written):
    server.add(plan("a"), code(written), say("Done."))
    assert planner.run("Work", yes=True).plan.cells[0].code == "x = 1"


@pytest.mark.parametrize(
    ("said", "answer"),
    [
        ("Maybe nine.</think>It is five.", "It is five."),
        ("Close it with `</think>` there.", "Close it with `</think>` there."),
    ],
)
def test_reasoning_is_no_part_of_the_answer(planner, server, said, answer):
    server.add(say(said))
    assert planner.run("Well?").answer == answer


def test_a_hosted_model_is_told_all_columns_from_its_first_request(planner, server):
    cell(
        planner,
        "import pandas as pd\ndf = pd.DataFrame({f'question_{n}': [1] for n in range(400)})",
    )
    planner.run("Look at df", model="gpt-6.2-sol")
    assert "question_399" in sent(server)


def test_a_number_in_a_part_that_the_model_never_read_is_not_in_an_output(planner, server):
    server.add(plan("Print"), code("for n in range(100_000):\n    print(n)"))
    server.add(*[say("The total is 51234.")] * 2)
    assert planner.run("Work", yes=True).plan.ungrounded == ["51234"]

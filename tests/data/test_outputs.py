import base64
import re

from hypothesis import given
from hypothesis import strategies as st

from jupyter_planner.data.outputs import clip, console_text, output_kinds, output_text


def stream(text, name="stdout"):
    return {"output_type": "stream", "name": name, "text": text}


def display(data):
    return {"output_type": "display_data", "data": data, "metadata": {}}


ERROR = {"output_type": "error", "ename": "KeyError", "evalue": "'CANARY'", "traceback": ["x"]}
TABLE = "<style>td {}</style><table><tr><th>a</th><td>1 &lt; 2</td></tr></table>"


def test_rich_output_becomes_short_text():
    outputs = [
        stream("\x1b[31mred\x1b[0m\n"),
        stream("\r 10%|█   | 1/10 [00:00<00:01, 9it/s]\r100%|████| 10/10\n", "stderr"),
        display({"image/png": "AAAA", "text/plain": "<Figure size 1x1>"}),
        display({"application/vnd.plotly.v1+json": {"data": []}}),
        display({"text/html": TABLE, "text/plain": "<pandas.Styler at 0x7f>"}),
        display({"text/html": TABLE, "text/plain": "a  1"}),
        stream(base64.b64encode(bytes(range(256))).decode()),
        ERROR,
    ]
    assert output_text(outputs).split("\n") == [
        *("red", "[figure]", "[figure]", "a | 1 < 2", "a  1", "[base64]", "KeyError: 'CANARY'")
    ]


def test_a_person_is_shown_what_a_model_is_spared():
    printed = "0.30000000000000004  \n" * 5 + "100%|████| 10/10\n" + "Ab1+" * 60
    assert console_text(stream(f"waiting\r{printed}")) == printed
    assert console_text(ERROR) == "x"
    assert console_text(ERROR | {"traceback": []}) == "KeyError: 'CANARY'"


def test_long_output_keeps_its_head_and_tail():
    text = output_text([stream("".join(f"line {n}\n" for n in range(5000)))], 200)
    assert text.startswith("line 0\n")
    assert text.endswith("line 4999")


def test_a_credential_split_over_writes_or_cut_in_half_is_redacted(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "QQQQQQQQ-77777777")
    assert "Q" not in output_text([stream("QQQQQQQQ-"), stream("77777777")])
    assert all("Q" not in clip("ab QQQQQQQQ-77777777 " * 9, n) for n in range(150))


def test_kinds_hold_no_text():
    figure = display({"image/png": "AAAA"})
    outputs = [stream("CANARY"), stream("2"), figure, figure, display({"text/html": TABLE}), ERROR]
    assert output_kinds(outputs) == "[text] [2 figures] [table] [error]"


@given(st.text(st.characters(), max_size=300), st.integers(0, 200))
def test_clipped_text_keeps_to_its_bytes(text, budget):
    assert len(clip(text, budget).encode()) <= budget


def test_a_cut_says_how_many_bytes_are_missing():
    text = "".join(f"línea {n}\n" for n in range(1000))
    head, count, tail = re.split(r"\n\[\.\.\. ([\d,]+) bytes cut \.\.\.\]\n", clip(text, 300))
    assert len((head + tail).encode()) + int(count.replace(",", "")) == len(text.encode())


def test_results_come_first_and_each_warning_comes_once():
    slow = "/lib/fit.py:7: ConvergenceWarning: no luck\n\nSee:\n    the manual\n  n = check(\n"
    outputs = []
    for n in range(3):
        font = "findfont: Font family 'SimHei' not found.\n"
        outputs += [stream(slow + font, "stderr"), stream(f"score {n}\n")]
    assert output_text(outputs).split("\n") == [
        *("score 0", "score 1", "score 2", "[stderr]"),
        *("fit.py:7: ConvergenceWarning: no luck", "", "See:", "    the manual", "  n = check("),
        *("[3 times]", "findfont: Font family 'SimHei' not found.", "[3 times]"),
    ]


def test_logs_and_warnings_that_say_different_things_are_all_kept():
    logs = (
        "epoch 1 loss 0.5\nepoch 2 loss 0.4\na.py:1: UserWarning: no x\na.py:1: UserWarning: no y"
    )
    assert output_text([stream(logs, "stderr")]) == logs


def test_a_flood_on_stderr_leaves_room_for_the_end_of_the_results():
    flood = stream("".join(f"retry {n}\n" for n in range(999)), "stderr")
    text = output_text([stream("row\nother row\n" * 999 + "total 42\n"), flood], 1000)
    assert "total 42\n[stderr]\nretry 0" in text and len(text.encode()) <= 1000

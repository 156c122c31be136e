"""However much a step puts out, the end is kept, and a note says how much is missing."""

import random
import re

import pytest

from jupyter_planner.data.budget import WHOLE
from jupyter_planner.kernel import outputs as limits
from jupyter_planner.kernel.outputs import Outputs


def texts(outputs):
    return [o.get("text") or o["data"]["text/plain"] for o in outputs.as_list()]


def show(outputs, text, size=0, **more):
    outputs.display("display_data", {"text/plain": text, "image/png": "A" * size}, None, **more)


def test_too_many_outputs_lose_their_middle():
    outputs = Outputs()
    for number in range(1000):
        show(outputs, str(number))
    kept = [*map(str, range(100)), "[… 800 outputs left out …]\n", *map(str, range(900, 1000))]
    assert texts(outputs) == kept


@pytest.mark.parametrize("sizes", [[300] * 20, [900, 900], [10, 10, 800, 10, 900], [900, 10, 900]])
def test_too_many_bytes_never_cost_the_last_outputs(monkeypatch, sizes):
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    outputs = Outputs()
    for number, size in enumerate(sizes):
        show(outputs, str(number), size)
    outputs.write("stdout", "score")
    shown = texts(outputs)
    assert shown[-2:] == [str(len(sizes) - 1), "score"]
    [note] = [text for text in shown if "left out" in text]
    assert int(note.split()[1]) == len(sizes) - (len(shown) - 2)


def test_a_display_that_is_too_large_leaves_its_text(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    outputs = Outputs()
    show(outputs, "<Figure>", 3_000_000)
    assert texts(outputs) == ["<Figure>\n[… a display of 3 MB left out …]"]


def test_a_display_is_still_updated_after_others_were_left_out():
    outputs = Outputs()
    for number in range(300):
        show(outputs, "old", display_id=str(number))
    for number in (0, 150, 299):
        show(outputs, f"new {number}", display_id=str(number), update=True)
    shown = texts(outputs)
    assert (shown[0], shown[-1], shown.count("old")) == ("new 0", "new 299", 198)


def test_a_long_error_keeps_its_end():
    outputs, message = Outputs(), f"start {'x' * 50_000} the reason"
    outputs.error("ValueError", message, [message])
    [error] = outputs.as_list()
    for text in (error["evalue"], *error["traceback"]):
        assert text.startswith("start") and text.endswith("the reason") and "left out" in text


def test_a_long_last_line_keeps_its_end_before_a_short_one():
    outputs = Outputs()
    outputs.write("stdout", f"{'x ' * 50_000}total 42\ndone\n")
    assert texts(outputs)[0].endswith("total 42\ndone\n")


@pytest.mark.parametrize("seed", range(5))
def test_the_model_reads_a_stream_whole_or_is_told_how_much_is_missing(seed):
    chance, outputs = random.Random(seed), Outputs()
    text = "".join(f"line {n}\n" for n in range(3 ** (8 + seed)))
    position = 0
    while position < len(text):
        end = position + chance.randint(1, 50_000)
        outputs.write("stdout", text[position:end])
        position = end
        if chance.random() < 0.2:
            outputs.as_list()
    [whole] = [output["text"] for output in outputs.unabridged()]
    if len(text) < WHOLE:
        assert whole == text
        return
    start, count, end = re.split(r"\[… ([\d,]+) characters left out …\]\n", whole)
    assert WHOLE * 0.9 < len(whole) <= WHOLE
    assert text.startswith(start) and text.endswith(f"\n{end}")
    assert len(start) + int(count.replace(",", "")) + len(end) == len(text)


def test_the_part_that_only_the_model_reads_is_redacted():
    outputs = Outputs()
    for text in ("a line\n" * 15_000, "postgresql://ann:sword", "fish@db/x\n", "a line\n" * 15_000):
        outputs.write("stdout", text)
        outputs.as_list()
    assert "ann:[REDACTED]@db" in outputs.unabridged()[0]["text"]

import base64

import pytest

from jupyter_planner.kernel.outputs import MAX_OUTPUTS, Outputs
from jupyter_planner.store.results import difference
from tests.store.plans import PIXEL, printed, result, shown

PNG = base64.b64decode(PIXEL)
WIDGET = "application/vnd.jupyter.widget-view+json"


def figure(content):
    return shown({"image/png": base64.b64encode(content).decode(), "text/plain": "<Figure>"})


def html(markup):
    return shown({"text/html": markup, "text/plain": "<Styler at 0x1f>"})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([printed("a 1\nb\n")], [printed("a"), printed("Warning", "stderr"), printed(" 1\nb\n")]),
        ([result({"text/plain": "3"})], [shown({"text/plain": "3"})]),
        ([printed("<Model at 0x7f01>")], [printed("<Model at 0x7fff>")]),
        ([printed("Wall time: 3 ms\nTook 1.2 s")], [printed("Wall time: 1 s\nTook 900 ms")]),
        ([printed("\r 10%|█ | 1/10\r100%|██| 10/10 [00:01<00:00, 9.1it/s]\nok")], [printed("ok")]),
        ([shown({WIDGET: {"model_id": "a"}, "text/plain": "0%"})], []),
        ([figure(PNG)], [figure(PNG[:33] + b"\0\0\0\1tEXtx1234" + PNG[33:])]),
        ([html('<td id="T_1">5</td>')], [html('<td id="T_2">5</td>')]),
    ],
)
def test_noise_is_no_difference(old, new):
    assert difference(old, new) == ""


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ([printed("n\n342")], [printed("n\n344")], "was “342”, now “344”"),
        ([printed("mean lap 81.2 s")], [printed("mean lap 80.1 s")], "80.1"),
        ([printed("x" * 500 + "1")], [printed("x" * 500 + "2")], "x2”"),
        ([printed("a")], [], "missing: “a”"),
        ([], [figure(PNG)], "new: a figure"),
        ([figure(PNG)], [figure(PNG[:45] + b"\1" + PNG[46:])], "a figure changed"),
        ([html("<td>5</td>")], [html("<td>6</td>")], "now “6”"),
        ([shown({"application/json": [1]})], [shown({"application/json": [2]})], "JSON changed"),
    ],
)
def test_a_changed_result_is_told_in_a_line(old, new, said):
    assert said in difference(old, new) and len(difference(old, new)) < 170


@pytest.mark.parametrize("end", ["\n", " "])
def test_output_that_was_cut_for_its_length_matches_the_whole(end):
    text, kept = "".join(f"{number}{end}" for number in range(20_000)) + "\ntotal 5", Outputs()
    kept.write("stdout", text)
    assert difference(kept.as_list(), [printed(text)]) == ""
    assert "total 6" in difference(kept.as_list(), [printed(text[:-1] + "6")])


def test_outputs_that_were_left_out_are_no_difference_but_both_ends_are():
    whole, kept = [], Outputs()
    for number in range(MAX_OUTPUTS):
        whole += [shown({"text/plain": str(number)}), printed(f"round {number}\n")]
        kept.display("display_data", whole[-2]["data"], None)
        kept.write("stdout", whole[-1]["text"])
    assert difference(kept.as_list(), whole) == ""
    assert difference(kept.as_list(), whole[1:])
    assert "score 2" in difference(kept.as_list(), [*whole[:-1], printed("score 2\n")])
    assert "“7”" in difference(kept.as_list(), [*whole[:-2], shown({"text/plain": "7"}), whole[-1]])


def test_a_plan_file_that_kept_only_the_first_outputs_is_compared_by_those():
    whole = [shown({"text/plain": str(number)}) for number in range(9)]
    kept = [*whole[:5], printed("[… further output is left out …]\n", "stderr")]
    assert difference(kept, whole) == "" and difference(kept, whole[1:])

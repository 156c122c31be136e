import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_planner.data.literals import mask_literals


def test_the_structure_stays():
    code = "df2 = df[df.name == 'Ann'].head(1_0) % n  # her rows\nx = 1.5e-3 != y"
    assert mask_literals(code) == 'df2 = df[df.name == "..."].head(...) % n  # ...\nx = ... != y'


@pytest.mark.parametrize(
    "code",
    [
        "x = '''a\nCANARY\n'''",
        "x = 'never closed CANARY",
        "x = 'a\nCANARY'",
        'x = "a \\" CANARY"',
        "x = rb'CANARY'; y = 0x777 + 777j + .777",
        'f"{d["CANARY"]} CANARY {{ {x:777}"',
        'f"{f"{"CANARY"}"}"',
        "!grep CANARY \\\n  CANARY.csv",
        "files = !ls CANARY",
        "if x:\n    %env NAME=CANARY",
        "a, b = %sql select CANARY",
        "%%sql\nselect CANARY",
        "\n%%writefile x.csv\nCANARY,777",
        "%%time\nx = 'CANARY'",
        '%time x = """\nCANARY\n"""',
        "def broken(:\n  'CANARY'",
        "# it's CANARY\nx = 'CANARY'",
    ],
)
def test_no_value_survives(code):
    masked = mask_literals(code)
    assert "CANARY" not in masked
    assert "777" not in masked


@given(st.text(), st.text())
def test_any_string_is_masked(before, after):
    assert mask_literals(f"f({before + 'CANARY' + after!r}, y)") == 'f("...", y)'

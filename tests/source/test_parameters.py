import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_planner.source.data_files import data_files
from jupyter_planner.source.parameters import lift
from jupyter_planner.source.values import parameter_lines


def test_a_path_is_named_for_its_file_and_the_rest_is_untouched():
    code = "é = 'é'; df = pd.read_csv( '../data/Penguins.csv' )  # raw\n"
    assert lift(code, "", [], setup=False) == (
        "é = 'é'; df = pd.read_csv( penguins_path )  # raw\n",
        "penguins_path = '../data/Penguins.csv'",
    )


def test_the_same_path_shares_a_parameter_and_others_do_not_clash():
    code = "np.load('a/x.npy'), open('b/x.txt'), open('a/x.npy', 'rb')"
    new, parameters = lift(code, "", ["x_path"], setup=False)
    assert new == "np.load(x_path_2), open(x_path_3), open(x_path_2, 'rb')"
    assert lift("np.load('a/x.npy')", parameters, [], setup=False) == (
        "np.load(x_path_2)",
        parameters,
    )


def test_dates_are_named_for_their_side():
    code = "df[(df.d >= '2024-01-01') & (df.d < pd.Timestamp('2024-02-01'))]"
    new, _ = lift(code, "", [], setup=False)
    assert new == "df[(df.d >= start_date) & (df.d < pd.Timestamp(end_date))]"


def test_a_step_gives_up_only_upper_case_constants():
    code = "LIMIT = -3  # grams\nn = 2\nprint(LIMIT, n)"
    assert lift(code, "", [], setup=False) == ("n = 2\nprint(LIMIT, n)", "LIMIT = -3  # grams")
    assert lift(code, "", [], setup=True)[0] == "print(LIMIT, n)"


@pytest.mark.parametrize(
    "code",
    [
        "open('a.txt', 'w')",
        "df.to_csv('a.csv')\npd.read_csv('a.csv')",
        "pd.read_json('[1]')",
        "%time pd.read_csv('a.csv')",
        "A = 1\nA += 1",
        "print(A)\nA = 1",
        "A = [1]\nA.append(2)",
        "A = 1; b()",
        "TAKEN = 1",
        "if c:\n    A = 1",
        "not python(",
    ],
)
def test_what_cannot_move_stays(code):
    assert lift(code, "", ["TAKEN"], setup=True) == (code, "")


LINES = [
    "A = 1",
    "A = 2",
    "B = [1,\n     2]",
    "B.append(3)",
    "c = 'x'",
    "log.append((A, list(B), c))",
    "log.append(read_csv('a.csv'))",
    "log.append(read_csv('d/a.csv'))",
    "a_path = 5",
    "log.append('2024-01-05' > '2024-01-01')",
    "def f(a_path=0):\n    global A\n    A = read_csv('a.csv')\nf()",
]


@given(st.lists(st.sampled_from(LINES), max_size=8), st.booleans())
def test_lifting_keeps_the_meaning_and_is_idempotent(lines, setup):
    def run(source):
        names = {"log": [], "read_csv": str.upper, "A": 0, "B": [], "c": ""}
        exec(source, names)
        return [names[name] for name in ("log", "A", "B", "c")]

    code = "\n".join(lines)
    new, parameters = lift(code, "", [], setup=setup)
    assert run(f"{parameters}\n{new}") == run(code)
    assert lift(new, parameters, [], setup=setup) == (new, parameters)


def test_hand_edits_to_the_parameters_are_tolerated():
    assert parameter_lines("# mine\na: int = 1\nb = [\n 2]\nprint(a)") == {
        "a": "a: int = 1",
        "b": "b = [\n 2]",
    }
    assert parameter_lines("a = (\nb = 2") == {"b": "b = 2"}


def test_data_files_are_found_through_names():
    codes = ["D = Path('data')\npd.read_csv(D / 'b.csv')", "pl.scan_parquet(a)\nopen(other)"]
    assert data_files(codes, ["a = 'a.parquet'"]) == ["data/b.csv", "a.parquet"]


@pytest.mark.parametrize(
    ("code", "paths"),
    [
        ("for y in (1, 2):\n    pd.read_csv(f'{y}.csv')", ["1.csv", "2.csv"]),
        ("def load(p):\n    return open(os.path.join('d', p))\nload('a')", ["d/a"]),
        ("p = 'a.csv'\nif c:\n    p = other\npd.read_csv(p)", []),
        ("p = None\npd.read_csv(p)", []),
        ("import tempfile\npd.read_csv(tempfile.mkdtemp() + '/a.csv')", []),
    ],
)
def test_data_files_are_those_whose_paths_can_be_worked_out(code, paths):
    assert data_files([code], []) == paths


def test_a_constant_that_is_already_a_parameter_does_not_shadow_it():
    assert lift("A = 1\nf(A)", "A = 1", [], setup=True) == ("f(A)", "A = 1")
    assert lift("A = 2\nf(A)", "A = 1", [], setup=True) == (
        "A = EARLIER_A\nf(A)",
        "A = 1\nEARLIER_A = 2",
    )

import pytest

from jupyter_planner.source.names import bound_names, free_names, imported_modules
from jupyter_planner.source.syntax import syntax_error, to_python


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["b = a + 1", "print(b, c)"], "a c"),
        (["df = df.dropna()"], "df"),
        (["n += 1", "del m"], "n m"),
        (["df['a'] = 1"], "df"),
        (["[x * k for x in xs]", "x"], "xs k x"),
        (["[y := v for v in vs]", "y"], "vs"),
        (["def f(a, b=c):\n    d = a\n    return d + e"], "c e"),
        (["def f():\n    return k", "k = 1", "f()"], ""),
        (["def f():\n    return k", "f()", "k = 1"], "k"),
        (["def f():\n    v = 1\n    def g():\n        return v + w\n    return g"], "w"),
        (["def f():\n    global n\n    n += 1", "f()"], "n"),
        (["class A(B):\n    k = 1\n    def m(self):\n        return k"], "B k"),
        (["if c:\n    x = 1\nelse:\n    print(x)"], "c x"),
        (["for i in r:\n    if i:\n        print(last)\n    last = i"], "r"),
        (["try:\n    x\nexcept NameError:\n    x = 1"], ""),
        (["try:\n    pass\nexcept E as e:\n    print(e)"], "E"),
        (["match p:\n    case [a, *b]:\n        print(a, b)"], "p"),
        (["df.query('x > @limit and y == \"a @b\"')"], "df limit"),
        (["f'{a:{w}}'"], "a w"),
        (["!echo {a} $b $HOME"], "a b"),
        (["%%time\nb = a", "%time c = b + d", "e = %time c + g"], "a d g"),
        (["%timeit -n 3 b = a", "b"], "a b"),
        (["%%capture out\nf()", "out"], "f"),
        (["await f(display, _, Out)"], "f"),
        (["%%plan\nuse {x}", "not python("], ""),
    ],
)
def test_free_names(cells, expected):
    assert free_names(cells) == expected.split()


def test_bound_names_are_the_global_ones():
    code = (
        "import a.b, c as d\nfor i in r:\n    e, *f = [g for g in i]\ndef h(j):\n    k = 1\nl = !ls"
    )
    assert bound_names(code) == set("adiefhl")


def test_imported_modules_are_top_level_names():
    assert imported_modules(["import a.b", "%%time\ndef f():\n    from c.d import e"]) == {"a", "c"}


@pytest.mark.parametrize("code", ["", "!ls", "await f()", "  x = 1", "%%bash\nif [", "df?"])
def test_ipython_syntax_is_no_error(code):
    assert syntax_error(code) == ""


@pytest.mark.parametrize("code", ["\nx = (", "x = 1\nreturn x", "%%time\nx = = 1", "!ls\nif x"])
def test_a_syntax_error_names_its_line(code):
    assert "line 2" in syntax_error(code)


def test_null_characters_are_an_error():
    assert syntax_error("x = 1\0")


def test_statements_stay_on_their_lines():
    assert to_python("\n!echo a \\\n b\nx = 1").splitlines()[3] == "x = 1"

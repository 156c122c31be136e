"""A join that multiplies rows gets a warning, whatever the step does before and after it."""

import random
from collections import Counter

import pandas as pd
import polars as pl
import pytest

from jupyter_planner.kernel.joins import noting_joins
from tests.kernel.undo.notebook import Notebook
from tests.seeds import each_seed

SETUP = """
orders = pd.DataFrame({"id": [1, 2, 3, 4] * 25, "month": sorted([1, 2, 3, 4, 5] * 20), "paid": 1})
customers = pd.DataFrame({"id": [1, 2, 3, 4, 5], "city": list("vwxyz")})
doubled = pd.concat([customers, customers])
p_orders, p_customers, p_doubled = map(pl.from_pandas, (orders, customers, doubled))
"""


def multiplied(code):
    changes = Notebook(SETUP).attempt(code).seal()
    return [text for change in changes for text in change.named_warnings if "multiplied" in text]


@pytest.mark.parametrize(
    ("code", "said"),
    [
        (
            "may = orders[orders.month == 5]; x = may.merge(doubled)",
            "on id: rows multiplied: 20 → 40",
        ),
        ("x = orders.query('month == 5').merge(doubled, on='id', how='left')", "20 → 40"),
        ("orders = orders[orders.month == 5]; orders = pd.merge(orders, doubled)", "20 → 40"),
        ("x = orders.merge(doubled).groupby('city').paid.sum()", "100 → 200"),
        ("x = orders.merge(doubled); x = x.groupby('city').paid.sum()", "100 → 200"),
        ("total = orders.merge(doubled, how='outer').paid.sum()", "100 → 202"),
        ("print(orders.merge(doubled).paid.sum())", "100 → 200"),
        ("def merge(): return orders.merge(doubled).paid.sum()\ntotal = merge()", "100 → 200"),
        ("for m in (1, 2): print(len(orders[orders.month == m].merge(doubled)))", "20 → 40"),
        ("n = len(orders.pipe(pd.merge, doubled))", "100 → 200"),
        ("n = len(orders.join(doubled.set_index('id'), on='id'))", "100 → 200"),
        ("n = len(orders.set_index('id').join(doubled.set_index('id')))", "a join: rows mul"),
        ("x = orders.groupby('id').sum().reset_index().merge(doubled, how='left')", "4 → 8"),
        (
            "x = p_orders.filter(month=5).join(p_doubled, on='id')",
            "on id: rows multiplied: 20 → 40",
        ),
        ("n = p_orders.join(p_doubled, 'id', 'left')['paid'].sum()", "100 → 200"),
        ("n = len(p_orders.join(p_doubled, left_on=pl.col('id') * 1, right_on='id'))", "100 → 200"),
    ],
)
def test_a_multiplying_join_gets_one_warning(code, said):
    (warning,) = multiplied(code)
    assert said in warning


@pytest.mark.parametrize(
    "code",
    [
        "x = orders[orders.month == 5].merge(customers, how='left')",
        "x = customers.merge(orders, how='left').groupby('city').paid.sum()",
        "x = customers[customers.id < 3].merge(orders)",
        "n = len(orders.merge(doubled, how='cross'))",
        "x = pd.merge_asof(orders.sort_values('id'), doubled.sort_values('id'), on='id')",
        "x = pd.wide_to_long(customers.assign(a1=1, a2=2), 'a', i='id', j='n')",
        "x = p_customers.join(p_orders, on='id', how='left').group_by('city').len()",
        "x = p_orders.join(p_doubled, on='id', how='semi')",
        "n = len(p_orders.join(p_doubled, how='cross'))",
    ],
)
def test_a_join_that_was_meant_gets_none(code):
    assert multiplied(code) == []


@pytest.mark.parametrize("seed", each_seed(10, 50))
@pytest.mark.parametrize("how", ["inner", "left", "right", "outer"])
def test_a_join_is_many_to_many_just_when_a_key_repeats_on_both_sides(seed, how):
    rng = random.Random(seed)
    left, right = ([rng.randrange(6) for _ in range(rng.randrange(1, 7))] for _ in range(2))
    joins = []
    with noting_joins(joins.append):
        pd.DataFrame({"k": left}).merge(pd.DataFrame({"k": right}), how=how)
        pl.DataFrame({"k": left}).join(
            pl.DataFrame({"k": right}), "k", how.replace("outer", "full")
        )

    repeated = [{key for key, n in Counter(side).items() if n > 1} for side in (left, right)]
    is_many_to_many = bool(repeated[0] & repeated[1])
    assert [join.is_many_to_many for join in joins].count(True) == 2 * is_many_to_many
    if how == "left":
        assert len(joins) == 2 * bool(repeated[1] & set(left))

"""A step's files and tables, in the checklist."""

import pytest
from playwright.sync_api import expect

from tests.browser.replies import code, plan
from tests.run.writing import sql
from tests.scripted import say

pytestmark = pytest.mark.browser

OPEN = """import sqlite3
con = sqlite3.connect('shop.db')
con.executescript('create table sales (n); insert into sales values (1), (2)');"""
WRITE = """con.executemany('insert into sales values (?)', [(3,), (4,), (5,)])
con.commit()
with open('<b>report.txt', 'w') as report:
    report.write('Five sales')
total = 5"""


def test_a_file_and_rows_are_shown_and_undo_takes_both_back(start, model):
    model.add(plan("Record the sales"), code(f"{WRITE}\ntypo"), code(WRITE), say("Done."))
    notebook = start("%%plan --yes\nRecord three sales", first=OPEN)
    folder = notebook.file.parent
    for _ in range(2):
        expect(notebook.checklist).to_contain_text("may change the database")
        notebook.button("Run it").click()
        expect(notebook.checklist).to_contain_text("1 failed attempt")
    notebook.wait_for_status("completed")

    chips = notebook.step(1).locator(".jpp-change")
    expect(chips.filter(has_text="table")).to_have_text("table sales in shop.db 2 → 5 rows (+3)")
    expect(chips.filter(has_text="file")).to_have_text("file + <b>report.txt 10 B")
    assert sql(folder / "shop.db", "select count(*) from sales") == [(5,)]
    assert (folder / "<b>report.txt").read_text() == "Five sales"

    notebook.button("Undo step 1").click()
    expect(notebook.checklist).to_contain_text("Put back: sales in shop.db, <b>report.txt.")
    expect(notebook.checklist).to_contain_text("are kept for 7 days in")
    expect(chips).to_have_count(0)
    assert sql(folder / "shop.db", "select count(*) from sales") == [(2,)]
    assert not (folder / "<b>report.txt").exists()

"""Seeing what code writes to files and databases, copying it first, and putting it back.

A target is a file or a table. Each plan has a ledger on disk, which lists the targets that it has
written, so that a replay or a resume after a crash does not write twice.

Start with `transaction.py`, which follows one attempt:

1. `run/written.py` has compared the ledger with the disk, and asked about the user's own changes.
2. `recorder.py` takes back the code's earlier writes and listens to the hooks. It copies each
   target and adds it to the ledger before the write happens.
3. `settlement.py` compares the targets, and keeps the writes or rolls them back.

Earlier writes are taken back inside the attempt that repeats them, so a replay that fails leaves
the last good results. A hook that needs permission raises `Paused`: the attempt is rolled back, the
user is asked, and the code runs again. Verify uses the same hooks with `guard.py` as the listener.

What the hooks see
------------------
- Python's `open`, `os`, `shutil` and `pathlib`, and the writers of PyArrow, Polars and DuckDB.
- Tables written through `sqlite3` or `duckdb`, directly or by SQLAlchemy.
- Writes to servers by `requests`, `urllib`, `httpx`, `aiohttp`, SQLAlchemy, psycopg and PyMySQL.
  These cannot be put back, so they are only recorded.

Other writes are put back only if the step's code spells out the path. To report the rest, the
project's files are compared after each attempt, unless there are over 200,000 or it takes over five
seconds. Outside the project, only databases, appends and spelt-out paths are recorded, because
libraries keep their caches there. The open notebook and `.git` are never touched.

Costs
-----
All projects share the `undo_disk_mb` budget (`shelf.py`). A step asks before it changes one target
larger than a quarter of the budget, or more than half of the budget in all.

Python's audit hook cannot be removed. After the first step, code that calls `id()` very often, such
as `copy.deepcopy`, is slower for the rest of the kernel's life.
"""

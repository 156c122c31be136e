"""Describing the user's variables, files and outputs to the model, and comparing them.

Each job has one module to start from:

- `describe.py` describes variables, and `files.py` is the model's read-only view of files.
- `outputs.py` turns a step's outputs into text.
- `compare.py` says what a step did to the data, and warns of multiplied or lost rows.
- `grounding.py` finds the numbers in an answer that no output supports. It allows for rounding,
  percentages, separators and scales such as `1.2M`.

Rules
-----
- Every description obeys a privacy level (`privacy.py`), and a size that follows the model's
  context window (`budget.py`). At `stats`, a mean needs at least five values, not all equal.
- A variable is described with pandas or another data library only if the user has imported it.
- Describing has no side effects. It calls no unknown `repr`, starts no job on a cluster, and leaves
  open transactions and unfetched results as they are.

Limits
------
- The overview of variables samples its missing counts above a million cells. `inspect` is exact up
  to 20 million rows and ten seconds, and then samples and says so.
- A database's rows are counted up to 10 million in SQLite and 1 million on a server. A schema that
  takes over three seconds to read is left out.
- Up to 2 MB of a file is read, or 30 MB of a notebook. A walk of a folder ends after 20,000 entries
  or three seconds, and a regular expression after five seconds.
- The model can read more of a displayed table than the user sees: up to 500 columns, and all rows
  up to 100 rows and 10,000 cells. Only the displayed text is saved, and so survives a restart.
- There is no warning about the number of rows when the code asks for another number, as `groupby`,
  `head`, `sample`, `melt`, `concat` and a cross join do. A join before them is still checked for
  keys that repeat in both tables (`joins.py`).
"""

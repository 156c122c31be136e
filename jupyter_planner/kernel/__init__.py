"""Running code in the user's namespace, capturing its output, and taking it back.

Start with `workspace.py`. A run uses it to look at variables, make an attempt and undo one.
`step_code.py` runs the code as a cell would, and `capture.py` collects its output. `undo/` restores
variables, and `writes/` restores files and database tables. `joins.py` watches the step's joins.

What depends on what
--------------------
`history.py` keeps one record for each executed cell, whether the user's or a step's, with what the
cell read and wrote. For a step, that is observed as it runs (`observing.py`). For a user's cell,
only the names that it bound are observed, and the rest is read from its source. `graph.py` walks
those records to find what a change reaches, and `staleness.py` compares each step's inputs with
their fingerprints. Contents are compared up to 50 MB. A larger variable counts as changed once a
cell could have written to it.

Rules
-----
- The user's code and variables are touched only on the main thread (`main_thread.py`).
- Every private IPython or ipykernel API that we use is in `frontend.py`, with a fallback.
- An attempt keeps up to 20,000 characters of each stream, 200 outputs and 20 MB (`outputs.py`).
- A failing shell command fails its step (`shell_commands.py`). Status 1 from `grep` or `diff` is
  not a failure, and a `%%bash` script runs under `set -e`. Set-up cells and verify are exempt.
- Outside a kernel, only forked workers and `!` commands print into the step. Other subprocesses
  print straight to the terminal.
"""

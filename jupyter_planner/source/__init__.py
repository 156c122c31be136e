"""Working out what code does from its syntax tree, without running it.

Each question has one module to start from:

- Which names does the code read and bind? `names.py`
- Must the user be asked before it runs? `risk.py`, whose parts are in `risky/`.
- Which of the user's earlier statements made a plan's inputs? `setup.py`, built on `history/`.
- Which constants, paths and dates become parameters? `parameters.py`. Text of several lines, such
  as SQL, stays in its step. If a later step gives `MONTH` another value, that becomes `MONTH_2`.
- What might help the model to repair an error? `hints.py`

All of them parse with `syntax.py`, which understands IPython's magics. None of them can see inside
an imported function.
"""

"""Plans on disk: the notebook, its Markdown copy, saving, locks and trust.

docs/file-format.md describes the files. Start with `folder.py`, which lists, opens and starts
plans. `notebook.py` turns a plan into cells, `reading.py` turns cells back into a plan, and
`plan_file.py` saves both files.

Reading an edited notebook
--------------------------
The cells are the source of truth, and a plan still opens with all its metadata stripped.

- A Markdown cell that starts with a heading is a new step. Other Markdown joins the step or answer
  above it, or else the notes. Code joins the step above it, or else the set-up.
- Steps follow the order of the cells, whatever their numbers. A raw cell is left out.
- A checks cell with anything but asserts, or an edited `folder` cell, becomes ordinary code.
- The header's checklist and the answer's Data line are generated, so edits to them are ignored.
- In papermill's output, the injected values replace the parameters.

A checklist, an ordinary notebook or a plan from another folder is imported under a new id. In a
checklist, `[x]` is done unless the item has code, and `[-]` is cancelled. A notebook may be 100 MB
and a Markdown file 2 MB.

Saving
------
- Files are written under temporary names and then renamed, so a crash keeps the last good file.
- A file that someone else has changed is never overwritten. The run continues under a new id.
- One kernel at a time owns a plan, through a lock in `plans/.locks/`. On a file system without
  locks, only the check for changes protects a plan.
- Cell ids are stable, execution counts are empty, and only the answer has a timestamp, which keeps
  diffs small.

Trust and ownership
-------------------
`trust.py` signs plans with the user's key (HMAC-SHA256), and keeps the signatures outside the plan.
Trust survives a save in Jupyter, stripped outputs, and a return in git to a signed version.
`whereabouts.py` and `ownership.py` follow a notebook that is renamed, moved or duplicated.

Private files
-------------
The user's Jupyter data folder holds `key`, `trust/`, `events/`, `writes/` (the ledgers, kept for
400 days after their last use), `copies/`, `folders.jsonl`, `notebooks.jsonl` and `hosts.jsonl`. If
that folder cannot be written, plans still save, but are untrusted and have no stored events.
"""

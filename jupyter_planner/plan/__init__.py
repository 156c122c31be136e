"""Plans, steps and the rules for changing them. This is plain data, with no input or output.

Start with `model.py`, which defines `Plan`, `Step` and `Cell`. Other packages change a plan's
steps only through these modules:

- `edits.py` has the changes that the user may make.
- `replan.py` has the changes that the model may make. The model cannot rewrite or drop a step that
  has finished or that the user edited, or carry a step across one that the user edited or moved.
- `lifecycle.py` starts, ends and reopens steps. At most one step is in progress.

`commands.py` lists what a person can tell a run, and `events.py` what a run reports back.
"""

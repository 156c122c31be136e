"""The parts of the risk check, whose entry point is `source/risk.py`.

Start with `walk.py`. It goes through the code and reports each call, with what is known of its
arguments (`values.py`). It follows import aliases, variables that hold paths or connections, and
the notebook's own functions and classes, and looks inside `%time`, `%timeit` and `%%capture`.
`files.py`, `network.py`, `databases.py`, `commands.py` and `distributed.py` each judge one kind of
harm. docs/risky-code.md lists what asks first, and what the check cannot see.

These cases do not ask:

- A path with an unknown part, such as `f"figures/{name}.png"`, if it stays in the project and
  matches no file except the plan's own.
- A reader such as `pd.read_csv(x)` when nothing is known of `x`, although it could be a URL.
- A write to a local database that is in memory, or is a new file in the project.
- On a replay, a write that the user has agreed to and that is put back first.
- Collecting a distributed frame after an aggregate, `limit` or `head`, whatever its size.

The check does not follow a function that is stored in an attribute, or a property or operator with
a side effect. It cannot know of a file that another process makes after the check.
"""

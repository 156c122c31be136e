"""The `%%plan` and `%plan` magics.

`extension.py` registers them, and `parsing.py` reads their options. Start with `dispatch.py`, which
starts a run or sends it a command, and shows its checklist. `waiting.py` decides how long the cell
waits, and what happens to the cells that are queued behind it.

A magic cannot await, and a cell that blocks cannot receive clicks. So `extension.py` rewrites a
`%%plan` cell into an `await`. ipykernel delivers clicks to an awaiting cell from version 7.4. On
older versions the cell ends early, and the plan continues in the background.

Loading the extension must stay fast, so slow modules are imported only when a magic is used.
"""

"""One run: the work on one plan, from its goal to its answer.

Buttons, `%plan` and the Python API all send commands to a `Run`. The run changes its plan, and the
checklist, the plan's file and the event log follow.

Reading order
-------------
1. `run.py` is the public object. It owns the run's thread and lock.
2. `find_plan.py` finds a cell's plan or starts one, and `open_plan.py` decides if it is trusted.
3. `assembly.py` builds the parts that work on that plan.
4. `machine.py` is the table of states. A command that a state does not list is refused.
5. `loop.py` says what each state does. A step that has approved code runs it, and any other step
   asks the model. So a new run, a replay and a resume differ only in the plan they start from.

The usual order of states is opening, drafting, review, preparing, executing, answering and
completed. A question interrupts any of them. Stop, a limit or a model's fault leads to stopped.

Two paths that every feature shares
-----------------------------------
- `commands.py` applies a command: it checks the table, changes the plan and moves the state.
- `execute.py` makes an attempt at some code: get consent (`admission.py`), take a snapshot, run,
  check, and then keep the result or roll it back. File edits, set-up cells and reruns are attempts
  too, and `explore.py` makes attempts that are always rolled back.

Each piece of state has one writer
----------------------------------
- The state and the plan's status: `machine.py`.
- Trust and approval: `consent.py`. A plan starts untrusted.
- The plan's file, its lock and the event log: `autosave.py`. Every move ends with a save, unless
  only stored code was repeated. So a replay that fails leaves the good file alone.
- Set-up cells, inputs and packages: `provenance.py`.
- Parameters: `parameters.py` for new code, `new_values.py` for new values, and `provenance.py` for
  those of the set-up.
- Notices and events: `display.py`. Tokens and cost: `limits.py`.

Running again
-------------
`stale.py` marks the steps whose inputs have changed, and `partial.py` reruns only those. When in
doubt, a step runs. A step that uses `globals()`, `eval` or `exec` runs after any change. One that
uses a database, a command or an unknown library runs after any change to a file, and after any
step that ran again with the same connection or library. Every step runs if the plan's starting
values did not fit in the undo memory.

Threads
-------
Each run has a thread for model requests and saving, which ends when the run is at rest or in
review. Code runs only on the kernel's main thread, through `kernel/main_thread.py`.
"""

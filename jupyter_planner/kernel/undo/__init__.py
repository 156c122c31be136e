"""Taking a snapshot of the variables before an attempt, and restoring them afterwards.

Start with `snapshot.py`. `reach.py` reads from the code which variables it can reach, and
`object_graph.py` saves the state of each mutable object that they hold. `journal.py` keeps the
snapshots of finished steps, and drops the oldest when the memory budget is full.

What is copied
--------------
- Only the variables that the code names, or that the user's functions and classes use. Code with
  `globals()`, `eval`, `exec` or `%run` can reach them all.
- Data over 32 MB only if the code may write to it. Copies of unchanged data are freed afterwards.
- In Polars and pandas 3, which copy on write, only the changed columns. A pandas frame is copied
  whole if the code writes through `.array`, `.values` or `.to_numpy()`, and in pandas 2 unless
  copy-on-write is on.

The default budget is a quarter of the machine's or container's memory, and at most half of what is
free. All plans in a kernel share it.

What is restored
----------------
Objects are restored in place, so aliases and views see the old values. The global random state, the
working folder and matplotlib's backend are restored too.

Anything that cannot be restored is reported. It counts as lost data, which stops the plan, if it is
changed data that did not fit, an iterator, a resized array or another library's array. Connections,
open files, threads and other libraries' objects are reported but do not stop the plan.

A snapshot refers to the step's arrays, so `ndarray.resize` cannot work in place during a step.
"""

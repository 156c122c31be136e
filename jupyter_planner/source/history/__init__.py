"""Working out what each statement in the kernel's history did to which objects.

Start with `heap.py`. It follows aliases and changes in place through the code and the user's own
functions, without running anything. `dependencies.py` uses the result to link statements, so that
`source/setup.py` can pick out those that made a plan's inputs. Undo asks the same heap, through
`sharing.py`, what a step may write to.

When the code is unclear, we assume that a call changes its arguments. So a set-up keeps any cell
that passes an input to a function that we do not know.
"""

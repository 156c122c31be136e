"""The checklist that the user sees: a live widget, a static view and a terminal view.

Start with `run_view.py`, the copy of a run that all three views draw. `widget.py` sends it to the
browser and passes clicks to the run. `static_view.py` is ordinary output, which a saved notebook
keeps and which shows when the widget cannot. `terminal.py` is for the command line. Their shared
phrases are in `wording.py`.

Rules
-----
- Text from a model, a table or a plan file never becomes markup (`markup.py`, `outputs.py`).
- The widget never takes the focus or loses typed text. It scrolls a question into view only if the
  user has not scrolled, clicked or typed elsewhere since they last answered.
- Features that reach into JupyterLab or Notebook 7 have a fallback for other front ends.
- TeX in an answer is typeset as MathML (`formulas.py`), which needs no script or network.

Working on the widget
---------------------
The JavaScript in `static/` is plain ES modules with no build step. The modules are joined into one
when they load, so their top-level names must differ. Restart the kernel to see a change. After
`npm install`, check it with `npm run lint` and `pytest tests/browser`.

With Colab's ipywidgets 7 in the kernel, JupyterLab shows the widget only if the server has
anywidget 0.9, and it cannot draw a step's own ipywidgets, such as `tqdm.notebook` bars.
"""

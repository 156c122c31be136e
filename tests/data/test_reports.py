import re

import pytest

from jupyter_planner.data import reports
from jupyter_planner.data.grounding import ungrounded_numbers
from jupyter_planner.data.reports import report_text

# Each says 1,234.5, 44% and 17. Every 9 is in markup.
REPORTS = {
    "r.md": """---
width: 99
---
# Sales

The total is **1,234.5**, see [this](http://x/99) ![plot 9](data:image/png;base64,99AA).

| share | n |
|---|---|
| 44% | 17 |

```python
x = 99
```
<div style="width: 99px"></div>
""",
    "r.html": """<html><head><style>td { width: 99px }</style><script>var a = "<b>99</b>";</script>
</head><h1>Sales</h1><!-- 99 --><p>The total is <b>1,234</b>.5 <a href="99">here</a>&#33;</p>
<svg><text>99</text></svg><img src="data:image/png;base64,99" width=99><pre>x = 99</pre>
<table><tr><td>44%</td><td>17</td></tr></table>""",
    "r.tex": r"""\documentclass[9pt]{article}\usepackage[margin=9cm]{geometry}
\begin{document}\section{Sales}\label{s:9} % 99
The total is $1{,}234.5$ \cite{a99}, \href{http://x/99}{here}.\vspace{9pt}
\includegraphics[width=0.9\textwidth]{99.png}
\begin{tabular}{lp{9cm}} \multicolumn{9}{c}{All} \\[9pt] \cmidrule(lr){9-9}
44\% & \textbf{17} \end{tabular}
\begin{verbatim}
x = 99
\end{verbatim}
\end{document}""",
    "r.rst": """Sales
=====

The total is **1,234.5**, see `here <http://x/99>`_::

    x = 99

.. code-block:: python

    x = 99

.. figure:: 99.png
   :width: 99

   A share of 44%.

.. a comment of 99
.. _target: http://x/99
.. note:: There are 17.
""",
    "r.TXT": "Sales\r\nThe total is 1,234.5, of which 44% in 17",
}


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_gives_its_prose_and_no_markup(tmp_path, name):
    (tmp_path / name).write_text(REPORTS[name])
    text = report_text(tmp_path / name)
    assert text.startswith("Sales\n")
    assert not re.search(r"[9<>{}*\\`]", text)
    assert ungrounded_numbers(text, []) == ["1,234.5", "44%", "17"]


def test_other_files_are_no_reports(tmp_path):
    (tmp_path / "a.csv").write_text("a\n1\n")
    (tmp_path / "binary.txt").write_bytes(bytes(range(256)))
    (tmp_path / "folder.md").mkdir()
    for name in ("a.csv", "binary.txt", "folder.md", "absent.md"):
        assert report_text(tmp_path / name) is None


def test_prose_after_a_large_script_is_found_and_is_cut_between_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(reports, "WHOLE", 100)
    (tmp_path / "r.html").write_text(f"<script>{'x;' * 100_000}</script><p>{'123456 ' * 99}")
    text = report_text(tmp_path / "r.html")
    assert len(text) <= 100 and set(text.split()) == {"123456"}

import sys

import pytest

from tests.docs.notebook import SALES, Notebook


@pytest.fixture
def notebook(project, monkeypatch):
    """A new notebook, in a project that has the manual's sales.csv."""
    (project / "sales.csv").write_text(SALES)
    monkeypatch.setattr(sys, "path", list(sys.path))
    made = Notebook(monkeypatch)
    yield made
    made.close()

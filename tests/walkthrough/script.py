"""The walkthrough's notebook, and the scripted model's part in it."""

import re
import shutil
from pathlib import Path

import nbformat

from tests.harness import code, words
from tests.scripted import call, say

ROOT = Path(__file__).resolve().parents[2]
LOAD = """\
%load_ext jupyter_planner
import pandas as pd

penguins = pd.read_csv("data/penguins.csv")
colonies = pd.read_csv("data/colonies.csv")"""
GOAL = "%%plan\nHow many penguins of each species were seen in 2007? Use scientific names."
NEW_TITLE = "Draw a bar chart of the counts"
CORRECTION = "Join on species and island"

QUESTION = call(
    "ask_user",
    question="Two birds were seen but never weighed. Should they count?",
    options=[
        {"label": "Count them", "description": "Every row is a bird", "recommended": True},
        {"label": "Leave them out", "description": "Only birds with a body mass"},
    ],
)
JOIN = 'named = birds.merge(colonies, on="species", how="left")'
RIGHT_JOIN = 'named = birds.merge(colonies, on=["species", "island"], how="left")'
CODE = {
    "Keep every bird": "birds = penguins.copy()",
    "Keep the birds that were weighed": 'birds = penguins.dropna(subset=["body_mass_g"])',
    "Add the scientific names": JOIN,
    "Count each species in the year": (
        "YEAR = 2007\n"
        'counts = named.loc[named["year"] == YEAR, "scientific_name"].value_counts()\n'
        "print(counts.to_string(header=False))"
    ),
    "Save the counts as a CSV file": 'counts.to_csv("counts.csv")',
    NEW_TITLE: 'counts.plot.barh(figsize=(5, 1.4), xlabel="birds", ylabel="", title=str(YEAR));',
}
"""The code for each step's title."""
OFF_THE_SCRIPT = "This model is a script that knows only the walkthrough. See docs/models.md."


def make_project(folder):
    """Put the notebook and its data in a folder, and return the notebook's path."""
    shutil.copytree(ROOT / "notebooks/data", folder / "data", dirs_exist_ok=True)
    kernel = {"name": "python3", "display_name": "Python 3 (ipykernel)", "language": "python"}
    cells = [nbformat.v4.new_code_cell(source) for source in (LOAD, GOAL)]
    path = folder / "penguins.ipynb"
    if not path.exists():
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
    return path


def environment(model):
    """The variables that make this server the model."""
    return {"JUPYTER_PLANNER_BASE_URL": model.url, "JUPYTER_PLANNER_MODEL": "scripted"}


def reply_to(request):
    """What the model says next. It goes by the request alone, so a reader can undo or restart."""
    told = "\n".join(words(m) for m in request["messages"] if m["role"] in ("user", "tool"))
    moves = re.findall(r"(?:Now do|now) step \d+: ([^\]\n]+)|(?i:give the final answer)", told)
    if "seen in 2007" not in told:
        return say(OFF_THE_SCRIPT)
    if not moves:
        has_asked = "Count them" in told or "Leave them out" in told
        return _draft(told) if has_asked else QUESTION
    if not moves[-1]:
        return _answer(told)
    if moves[-1] not in CODE:
        return call("advance", status="cancelled", note=OFF_THE_SCRIPT)
    if CODE[moves[-1]] == JOIN and CORRECTION.lower() in told.lower():
        return code(RIGHT_JOIN, checks=["len(named) == len(birds)"])
    return code(CODE[moves[-1]])


def _draft(told):
    first = "Keep the birds that were weighed" if "Leave them out" in told else "Keep every bird"
    titles = [first, *list(CODE)[2:5]]
    return call("create_plan", title="Penguins by species", steps=[{"title": t} for t in titles])


def _answer(told):
    """The numbers come from the last output, as a real model's would."""
    counts = dict(re.findall(r"(Pygoscelis \w+) +(\d+)$", told, re.MULTILINE))
    return say("Seen: " + ", ".join(f"{n} *{name}*" for name, n in counts.items()) + ".")

"""Write the worked notebooks and their plans anew: python -m tests.examples.generate

The model's part is scripted here. The outputs come from really running the code.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell as cell
from nbformat.v4 import new_markdown_cell as text

from tests.harness import code
from tests.scripted import ScriptedServer, call, say

NOTEBOOKS = Path(__file__).resolve().parents[2] / "notebooks"
ABOUT = """\
The saved plan replays with no model. It was made with a scripted model, not a real one. It is not
yours, so the first time it opens for review, with its code in view: read it, then approve it.

The data is the Palmer penguins: see [data/README.md](data/README.md)."""


def draft(title, context, *steps):
    return call("create_plan", title=title, context=context, steps=[{"title": s} for s in steps])


CLEANING = (
    [
        text(f"# Cleaning a messy table\n\n{ABOUT}"),
        cell("%load_ext jupyter_planner"),
        cell('import pandas as pd\n\nraw = pd.read_csv("data/penguins-raw.csv")\nraw.head(3)'),
        cell("%%plan\nTidy raw: short names, real dates and booleans, and only measured birds."),
        cell("tidy.dtypes"),
    ],
    [
        call(
            "ask_user",
            question="What about birds whose sex is unknown?",
            options=[
                {
                    "label": "Keep them",
                    "description": "Their measurements are sound",
                    "recommended": True,
                },
                {"label": "Drop them", "description": "Only complete rows remain"},
            ],
        ),
        draft(
            "Tidy the raw penguin table",
            "raw has long column names, dates and flags as text, and some empty rows.",
            "Keep the useful columns, under short names",
            "Give each column its proper type",
            "Drop the birds that were not measured",
        ),
        code(
            """\
names = {
    "studyName": "study",
    "Individual ID": "bird",
    "Species": "species",
    "Island": "island",
    "Date Egg": "egg_date",
    "Clutch Completion": "full_clutch",
    "Flipper Length (mm)": "flipper_mm",
    "Body Mass (g)": "mass_g",
    "Sex": "sex",
}
tidy = raw[list(names)].rename(columns=names)""",
            checks=['not tidy.duplicated(["study", "bird"]).any()'],
        ),
        code(
            """\
tidy["species"] = tidy["species"].str.split().str[0]
tidy["egg_date"] = pd.to_datetime(tidy["egg_date"], format="%Y-%m-%d")
tidy["full_clutch"] = tidy["full_clutch"].eq("Yes")
tidy["sex"] = tidy["sex"].str.lower()""",
            checks=['tidy["egg_date"].notna().all()'],
        ),
        code(
            """\
tidy = tidy.dropna(subset=["flipper_mm", "mass_g"]).reset_index(drop=True)
print(len(tidy), "of", len(raw), "birds kept;", tidy["sex"].isna().sum(), "of unknown sex")
print(f"mean mass: {tidy['mass_g'].mean():.1f} g")""",
            checks=['tidy["mass_g"].gt(0).all()'],
        ),
        say("`tidy` holds 342 of the 344 birds. The 9 whose sex is unknown are kept."),
    ],
)

JOIN = (
    [
        text(f"# A join that goes wrong, and is undone\n\n{ABOUT}"),
        cell("%load_ext jupyter_planner"),
        cell(
            'import pandas as pd\n\npenguins = pd.read_csv("data/penguins.csv")\n'
            'colonies = pd.read_csv("data/colonies.csv")\ncolonies'
        ),
        text("Adélie penguins live on three islands, so `species` is no key of `colonies`."),
        cell("%%plan\nAdd the scientific names to penguins."),
        text(
            "The step warns that the rows were multiplied. Its Undo button, or this, takes it back."
        ),
        cell("%plan undo"),
        cell("len(penguins)"),
        cell(
            "%%plan\nJoin colonies to penguins without changing the row count, and count each kind."
        ),
        cell("len(penguins)"),
    ],
    [
        draft("Add scientific names", "colonies has the names.", "Join colonies on species"),
        code(
            'penguins = penguins.merge(colonies[["species", "scientific_name"]], on="species")\n'
            'print(len(penguins), "rows")'
        ),
        say("The names are added, but penguins now has 648 rows: the join multiplied them."),
        draft(
            "Join colonies safely",
            "A colony is a species on an island, so the key is both columns.",
            "Join on species and island",
            "Count the birds of each kind",
        ),
        code(
            """\
rows_before = len(penguins)
keys = ["species", "island"]
penguins = penguins.merge(colonies, on=keys, how="left", validate="many_to_one")""",
            checks=["len(penguins) == rows_before", 'penguins["scientific_name"].notna().all()'],
        ),
        code('print(penguins["scientific_name"].value_counts().to_string())'),
        say("There are 152 *Pygoscelis adeliae*, 124 *P. papua* and 68 *P. antarctica*."),
    ],
)

BASELINE = (
    [
        text(f"# A baseline model\n\n{ABOUT}"),
        cell("%load_ext jupyter_planner"),
        cell('import pandas as pd\n\npenguins = pd.read_csv("data/penguins.csv")'),
        cell("%%plan\nHow well do the measurements predict a penguin's sex? Fit a baseline."),
        cell("scores"),
    ],
    [
        call("use_skill", name="baseline-model"),
        draft(
            "Predict sex from measurements",
            "The split comes first, so that nothing is learnt from the test rows.",
            "Set a quarter of the birds aside",
            "Score a guess and a logistic regression",
        ),
        code(
            """\
from sklearn.model_selection import train_test_split

TEST_SHARE = 0.25
RANDOM_STATE = 0
features = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
known = penguins.dropna(subset=["sex", *features])
train, test = train_test_split(
    known, test_size=TEST_SHARE, stratify=known["sex"], random_state=RANDOM_STATE
)""",
            checks=["train.index.intersection(test.index).empty"],
        ),
        code(
            """\
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

models = {
    "guess": DummyClassifier(),
    "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
}
scores = {}
for name, model in models.items():
    model.fit(train[features], train["sex"])
    scores[name] = round(model.score(test[features], test["sex"]), 2)
    print(name, scores[name])""",
            checks=['scores["logistic"] > scores["guess"]'],
        ),
        say("On birds that it had not seen, the model is right 92% of the time; a guess, 50%."),
    ],
)


def run(notebook, replies):
    with ScriptedServer(replies) as server, tempfile.TemporaryDirectory() as user:
        os.environ.update(
            JUPYTER_PLANNER_BASE_URL=server.url,
            JUPYTER_PLANNER_MODEL="scripted",
            JUPYTER_PLANNER_YES="1",
            JUPYTER_DATA_DIR=user,
        )
        NotebookClient(notebook, resources={"metadata": {"path": NOTEBOOKS}}).execute()


def main():
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    shutil.rmtree(NOTEBOOKS / "plans", ignore_errors=True)
    kernel = {"name": "python3", "display_name": "Python 3 (ipykernel)", "language": "python"}
    for name, (cells, replies) in {
        "cleaning": CLEANING,
        "join": JOIN,
        "baseline": BASELINE,
    }.items():
        for number, each in enumerate(cells, 1):
            each.id = f"cell-{number}"
        notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
        nbformat.write(notebook, NOTEBOOKS / f"{name}.ipynb")
        # The plan that is undone has to be saved as it was before that.
        undo = next((n for n, each in enumerate(cells) if each.source == "%plan undo"), 0)
        if undo:
            run(nbformat.v4.new_notebook(cells=cells[:undo]), replies[:3])
            notebook.cells, replies = cells[:3] + cells[undo + 1 :], replies[3:]
        run(notebook, replies)
    shutil.rmtree(NOTEBOOKS / "plans" / ".locks")


if __name__ == "__main__":
    main()

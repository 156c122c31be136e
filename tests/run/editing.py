"""What the tests of edits share: the calls, and a notebook that stands in for the browser's."""

from jupyter_planner.plan.commands import Answer
from tests.scripted import call

ACCEPT, DECLINE, RUN_IT = Answer("Accept change"), Answer("Decline change"), Answer("Run it")
SALES = (
    "import pandas as pd\n"
    "sales = pd.DataFrame({'region': ['n', 's', 'n'], 'units': [1, 2, 3], 'price': [5, 6, 7]})"
)


def edit_cell(count, code):
    return call("edit_cell", cell=count, code=code)


def edit_file(path, old, new, **more):
    return call("edit_file", path=path, old=old, new=new, **more)


def write_file(path, text, **more):
    return call("write_file", path=path, text=text, **more)


class Notebook:
    """Cells that run in the planner's shell. It is a run's page, as `ui/static/page.js` is."""

    def __init__(self, planner, *sources):
        self.planner, self.sources, self.outputs, self.text = planner, {}, {}, {}
        for source in sources:
            self.add(source)

    def add(self, source):
        """Returns its execution count."""
        self.sources[name := f"c{len(self.sources) + 1}"] = source
        return self.run(name)

    def run(self, name):
        shell = self.planner.session().workspace.shell
        return shell.run_cell(self.sources[name], store_history=True, cell_id=name).execution_count

    def _config(self, options):
        config = self.planner.wire(options, attended=options.pop("attended", True))
        if options.pop("page", True):
            config.page = self
        return config

    def fix(self, words="", **options):
        run = self.planner.for_fix(words, self._config(options))
        if run:
            run.wake()
        return run and run.wait()

    def plan(self, goal="Do the work", **options):
        run = self.planner.for_goal(goal, self._config(options), options)
        run.wake()
        return run.wait()

    def cells(self, stop):
        text = [{"cell_type": "markdown", "source": source} for source in self.text.values()]
        code = self.sources.items()
        return text + [{"id": n, "cell_type": "code", "source": source} for n, source in code]

    def source(self, cell, stop):
        return self.sources.get(cell.id)

    def change(self, cell, new):
        if self.sources.get(cell.id) == cell.source:
            self.sources[cell.id] = new
        return self.sources.get(cell.id)

    def show(self, cell, outputs):
        self.outputs[cell.id] = outputs
        return True

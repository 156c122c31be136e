"""Create the parts of a run that work on one plan, and connect them to each other."""

from __future__ import annotations

from ..agent.news import News
from ..errors import StopSignal
from .admission import Admission
from .agent_host import AgentHost
from .applied import AppliedWork
from .autosave import Autosave
from .cell_edits import CellEdits
from .cell_runs import CellRuns
from .commands import Commands
from .config import Config
from .display import Display
from .earlier import EarlierResults
from .execute import Executor
from .explore import Explorer
from .file_edits import FileEdits
from .limits import Limits
from .machine import Machine
from .model_requests import ModelRequests
from .new_values import NewValues
from .open_notebook import OpenNotebook
from .open_plan import Finder, Opened
from .parameters import Parameters
from .partial import PartialRun
from .prepare import Preparation
from .provenance import ProvenanceTracker
from .questions import Questions
from .repeats import Repeats
from .reruns import Reruns
from .risk_gate import RiskGate
from .second_thoughts import SecondThoughts
from .set_up import SetUp
from .stale import StaleResults
from .undo import Undoer
from .written import Written


class Assembly:
    """The parts for one plan. Arguments after `opened` are the run's, and survive Plan again."""

    def __init__(
        self, opened: Opened, config: Config, display: Display, limits: Limits, stop: StopSignal
    ) -> None:
        self.opened, self.config, self.display, self.stop = opened, config, display, stop
        self.plan, self.limits = opened.plan, limits
        base = opened.plan, config, display, stop
        self.consent = consent = opened.consent
        self.machine = machine = Machine(opened.plan, display.lock)
        self.news = news = News()
        self.repeats = repeats = Repeats(opened.plan)
        self.autosave = autosave = Autosave(*base, opened.file, consent, repeats)
        self.questions = questions = Questions(*base, machine, autosave)
        self.finder = Finder(*base, questions)
        written = Written(*base, questions)
        self.applied = applied = AppliedWork(*base, opened.imported_from, written, questions)
        parameters = Parameters(*base, applied.tag)
        provenance = ProvenanceTracker(*base, applied.tag, parameters, opened.earlier)
        self.provenance = provenance
        partial = PartialRun(*base, applied, written)
        self.earlier = earlier = EarlierResults(
            *base, opened.file, applied, written, repeats, provenance
        )
        self.stale = StaleResults(*base, applied, parameters)
        gate = RiskGate(*base, written, questions)
        requests = ModelRequests(*base, limits, questions)
        admission = Admission(*base, consent, gate, parameters, repeats, questions, autosave)
        records = repeats, applied, written, provenance
        file_edits = FileEdits(*base, applied, written)
        self.executor = executor = Executor(
            *base, consent, gate, *records, parameters, partial, earlier, admission, file_edits,
            autosave, news,
        )  # fmt: skip
        set_up = SetUp(*base, executor, gate)
        values = NewValues(*base, parameters, provenance, set_up, self.stale, questions)
        self.preparation = Preparation(
            *base, opened, consent, applied, written, repeats, provenance, executor, set_up,
            parameters, values, partial, earlier, questions, news,
        )  # fmt: skip
        self.reruns = reruns = Reruns(
            *base, opened.earlier, consent, machine, repeats, values, autosave, news
        )
        self.undoer = Undoer(*base, applied, written, gate, machine, questions, autosave, news)
        explorer = Explorer(*base, consent, gate, executor, questions, autosave, news)
        second_thoughts = SecondThoughts(
            *base, applied, executor, self.undoer, provenance, autosave
        )
        notebook = OpenNotebook(*base)
        cell_runs = CellRuns(*base, consent, applied, executor, set_up, provenance, autosave)
        cell_edits = CellEdits(*base, notebook, cell_runs, questions, autosave)
        self.host = AgentHost(
            *base, opened.earlier, consent, machine, executor, explorer, second_thoughts, reruns,
            notebook, cell_edits, file_edits, requests, questions, autosave, news,
        )  # fmt: skip
        self.commands = Commands(
            *base, machine, consent, repeats, executor, self.undoer, reruns, questions, limits, news
        )

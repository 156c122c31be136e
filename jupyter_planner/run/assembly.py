"""Making the parts that work on one plan, and handing each the others that it uses."""

from __future__ import annotations

from ..agent.news import News
from ..errors import StopSignal
from .agent_host import AgentHost
from .applied import AppliedWork
from .autosave import Autosave
from .commands import Commands
from .config import Config
from .display import Display
from .execute import Executor
from .limits import Limits
from .machine import Machine
from .model_requests import ModelRequests
from .open_plan import Finder, Opened, Start
from .prepare import KernelIs, Preparation
from .provenance import ProvenanceTracker
from .questions import Questions
from .repeats import Repeats
from .risk_gate import RiskGate
from .undo import Undoer

_KERNEL_AT = {
    Start.REVIEW: KernelIs.TO_BE_REWOUND,
    Start.REPLAY: KernelIs.TO_BE_REWOUND,
    Start.RESUME: KernelIs.UNKNOWN,
    Start.HOLD: KernelIs.UNKNOWN,
}


class Assembly:
    """The arguments after `opened` belong to the run, and outlive a plan that is planned again."""

    def __init__(
        self, opened: Opened, config: Config, display: Display, limits: Limits, stop: StopSignal
    ) -> None:
        self.opened, self.config, self.display, self.stop = opened, config, display, stop
        self.limits = limits
        self.plan = plan = opened.plan
        self.consent = consent = opened.consent
        self.machine = machine = Machine(plan)
        self.news = news = News()
        self.repeats = repeats = Repeats(plan)
        self.autosave = autosave = Autosave(plan, opened.file, config, consent, repeats, display)
        self.questions = questions = Questions(config, machine, display, autosave, stop)
        self.finder = Finder(plan, config, questions, display, stop)
        self.applied = applied = AppliedWork(plan, opened.imported_from, config, questions, stop)
        provenance = ProvenanceTracker(plan, applied.tag, config, display.lock, stop)
        self.provenance = provenance
        gate = RiskGate(plan, config, questions, display, stop)
        requests = ModelRequests(config, display, limits, questions, stop)
        kernel = _KERNEL_AT.get(opened.start, KernelIs.IN_STEP)
        # fmt: off
        self.executor = executor = Executor(
            plan, config, consent, gate, repeats, applied, provenance, questions, autosave,
            display, news, stop,
        )
        self.preparation = Preparation(
            plan, kernel, opened.may_set_up, config.workspace, consent, applied, repeats,
            provenance, executor, gate, questions, autosave, display, stop,
        )
        self.undoer = Undoer(
            plan, config, applied, gate, machine, questions, autosave, display, news, stop,
        )
        self.host = AgentHost(
            plan, opened.earlier, config, consent, machine, executor, requests, provenance,
            questions, autosave, display, news, stop,
        )
        self.commands = Commands(
            plan, config, machine, consent, repeats, executor, self.undoer, questions, limits,
            display, news, stop,
        )
        # fmt: on

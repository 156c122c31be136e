"""`%plan doctor`: check the settings, the model, the widget and the plans folder."""

from __future__ import annotations

import importlib.util
import os
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .data.credentials import redact
from .errors import PlannerError, Stopped
from .models.interface import Message, Model, Request, ToolSpec, ToolsUnsupported
from .options import Options
from .planner import Planner

_KEYS = ("JUPYTER_PLANNER_API_KEY", "OPENAI_API_KEY", "AZURE_OPENAI_API_KEY")
_ADDRESSES = ("OPENAI_BASE_URL", "AZURE_OPENAI_ENDPOINT", "OLLAMA_HOST")
_NETWORK = ("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "SSL_CERT_FILE", "JUPYTER_PLANNER_TRUST")
_PING = ToolSpec(
    "report_ready",
    "Report that you are ready. " + "This tool checks that tool calls work. " * 20,
    {"type": "object", "properties": {"ready": {"type": "boolean"}}, "required": ["ready"]},
)
"""A test tool, long enough for the token count to show whether a server has dropped it."""


@dataclass(frozen=True)
class Finding:
    subject: str
    ok: bool | None
    """None where it could not be checked."""
    said: str


@dataclass
class Report:
    settings: dict[str, tuple[str, str]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return all(finding.ok is not False for finding in self.findings)

    def text(self) -> str:
        lines = ["Settings"]
        for name, (value, where) in self.settings.items():
            lines.append(f"  {name:<24} {value:<20} ({where})")
        marks = {True: "✓", False: "✗", None: "?"}
        lines += ["", *(f"{marks[f.ok]} {f.subject}: {f.said}" for f in self.findings)]
        return "\n".join(lines)

    def as_json(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}


@dataclass
class _Bystander:
    """Observes the doctor's requests. It gives up on long waits, and downloads only with --yes."""

    yes: bool
    stopping: threading.Event = field(default_factory=threading.Event)
    trouble: str = ""

    def sent(self, url: str, body: dict[str, Any]) -> None: ...

    def streamed(self, text: str) -> None: ...

    def progress(self, activity: str, fraction: float | None = None) -> None: ...

    def notice(self, text: str) -> None: ...

    def retrying(self, reason: str, seconds: float) -> None:
        self.trouble = f"{reason.rstrip('.')}. Check the server and the address, then try again."
        if seconds > 5:
            self.stopping.set()

    def confirm(self, question: str) -> bool:
        if not self.yes:
            raise Stopped(f"The model is not downloaded yet. {question} To agree, add --yes.")
        return True


def examine(planner: Planner, options: Mapping[str, Any], widget: Finding) -> Report:
    report = Report()
    try:
        found = planner.resolve(options)
    except PlannerError as error:
        report.findings.append(Finding("Settings", False, redact(str(error))))
        return report
    for name, (value, where) in found.items():
        shown = os.pathsep.join(value) if isinstance(value, tuple) else value
        report.settings[name] = "none" if shown in (None, "") else redact(str(shown)), where
    for name in (*_KEYS, *_ADDRESSES, *_NETWORK):
        if value := os.environ.get(name):
            report.settings[name] = "set" if name in _KEYS else redact(value), "environment"
    findings = [*_model(planner, planner.options(options)), widget, _folder(planner.plans().path)]
    report.findings = [Finding(f.subject, f.ok, redact(f.said)) for f in findings]
    return report


def _model(planner: Planner, options: Options) -> Iterator[Finding]:
    bystander = _Bystander(options.yes)
    try:
        model = planner.new_model(options)
        model.prepare(bystander)
        called = _ping(model, bystander)
    except (PlannerError, Stopped) as error:
        yield Finding("Model", False, str(error) or bystander.trouble)
        return
    yield Finding("Model", True, f"{model.name} on {model.host} answers.")
    if not model.calls_tools:
        yield Finding(
            "Tools",
            True,
            "The model has no tool calling here, so it is asked to reply with JSON actions.",
        )
    elif called:
        yield Finding("Tools", True, "The model calls tools.")
    else:
        said = "The model did not call a tool when asked to. Set JUPYTER_PLANNER_API=json."
        yield Finding("Tools", False, said)
    advice = "If that is wrong, set JUPYTER_PLANNER_CONTEXT_TOKENS."
    yield Finding("Window", model.window >= 2048, f"{model.window:,} tokens. {advice}")


def _ping(model: Model, bystander: _Bystander) -> bool:
    """Send the model a test request. Return whether it called the test tool."""
    if model.calls_tools:
        ask = (Message("user", "Call report_ready."),)
        with suppress(ToolsUnsupported):
            return bool(model.complete(Request("", ask, (_PING,), None, 2000), bystander).calls)
    model.complete(Request("", (Message("user", "Say ready."),), max_tokens=16), bystander)
    return False


def widget_finding(heard: bool | None) -> Finding:
    """Report on the widget. `heard`: whether a test widget replied, or None if not testable."""
    fix = (
        "Install the same anywidget and ipywidgets in the Jupyter server's environment as in the "
        "kernel's, and reload the page. Until then, use the %plan commands."
    )
    if importlib.util.find_spec("anywidget") is None:
        return Finding("Widget", False, f"anywidget is not installed. {fix}")
    if heard is None:
        said = "anywidget is installed. Testing it takes a browser, and ipykernel 7.4 or later."
        return Finding("Widget", None, said)
    return Finding(
        "Widget", heard, "The widget renders." if heard else f"The widget did not render. {fix}"
    )


def _folder(plans: Path) -> Finding:
    try:
        existing = next(path for path in (plans, *plans.parents) if path.exists())
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        fix = "Make it writable, or set JUPYTER_PLANNER_PLANS_DIR to another folder."
        return Finding(
            "Plans folder", False, f"{plans} cannot be written ({error.strerror}). {fix}"
        )
    return Finding("Plans folder", True, f"{plans} is writable.")

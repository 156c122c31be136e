"""Get the answer to a question: from the user, from a callback, or by default."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from ..data.credentials import redact
from ..errors import PlannerError, Stopped
from ..plan.commands import Answer
from ..plan.events import EventKind
from ..plan.model import NO_ANSWER, Decision, Option, Question, QuestionKind
from .autosave import Autosave
from .machine import Cause, Machine
from .part import RunPart


@dataclass(frozen=True)
class Heard:
    choice: str
    """Empty if the run was stopped before the question was answered."""
    code: str = ""
    """For a question about code: what its box held in the end."""
    reason: str = ""
    """Why the user turned the code down."""
    automatic: bool = False


@dataclass(eq=False)
class Questions(RunPart):
    machine: Machine
    autosave: Autosave

    def __post_init__(self) -> None:
        self._closed = threading.Condition(self.display.lock)
        self._one_at_a_time = threading.Lock()
        self._heard: Heard | None = None

    def choose(self, text: str, *options: Option, yes_answers: bool = True) -> Option:
        """Unless `yes_answers` is false, `--yes` takes the recommended option."""
        heard = self._ask(Question(text, options, QuestionKind.CHOICE), yes_answers)
        return next(option for option in options if option.label == heard.choice)

    def confirm(self, question: Question) -> Heard:
        """Ask about code. A stop does not raise, so that the caller can keep what was typed."""
        return self._ask(question, yes_answers=False)

    def decide(self, question: Question) -> str:
        """Ask the model's question. It stays in the plan's file until it is answered."""
        with self.autosave.changing() as plan:
            plan.question = question
        heard = self._ask(question, yes_answers=self.config.ask_user is None)
        self._note(question, heard)
        return heard.choice

    def answer_later(self, question: Question, answer: Answer) -> None:
        """Answer the model's question that was open when the run stopped."""
        self._note(question, _understand(question, answer.choice))

    def answer(self, answer: Answer) -> None:
        """Close the open question with the user's answer."""
        question = self.display.live.question
        if question is None or answer.question not in ("", question.id):
            raise PlannerError("No question is waiting for that answer.")
        heard = _understand(question, answer.choice)
        self.close(heard if answer.code is None else replace(heard, code=answer.code))

    def edit_code(self, text: str) -> None:
        assert self.display.live.question
        self.display.update(question=replace(self.display.live.question, code=text))

    def close(self, heard: Heard) -> None:
        """Wake the thread that asked. It continues once the caller releases the run's lock."""
        self._heard = heard
        self.display.update(question=None)
        self._closed.notify_all()

    def call(self, name: str, callback: Callable[..., Any], *args: Any) -> Any:
        """Ask one of the user's callbacks. If it raises, the run stops and names it."""
        try:
            return self.config.workspace.main.call_user(lambda: callback(*args), self.stop)
        except Stopped:
            raise
        except Exception as error:
            raise Stopped(f"Your {name} callback raised {error!r}. Fix it, then resume.") from error

    def _ask(self, question: Question, yes_answers: bool) -> Heard:
        config = self.config
        self.display.record(EventKind.QUESTION, question.text, **asdict(question))
        if not config.can_ask or (yes_answers and config.options.yes):
            heard = Heard(question.default.label if question.default else NO_ANSWER, automatic=True)
        elif config.ask_user:
            heard = self._call_back(config.ask_user, question)
        else:
            heard = self._wait(question)
        if heard.choice:
            by = "Answered automatically" if heard.automatic else "Answered"
            self.display.record(EventKind.COMMAND, f"{by}: {heard.choice} {heard.reason}")
        elif question.kind != QuestionKind.CODE:
            raise Stopped
        return heard

    def _note(self, question: Question, heard: Heard) -> None:
        reason = next((o.description for o in question.options if o.label == heard.choice), "")
        with self.autosave.changing() as plan:
            plan.question = None
            plan.decisions.append(Decision(question.text, heard.choice, reason, heard.automatic))

    def _call_back(self, ask_user: Callable[..., Any], question: Question) -> Heard:
        text = "\n".join(filter(None, [question.text, *question.reasons, question.code]))
        options = list(question.options)
        if question.kind == QuestionKind.CODE:
            # A callback that always takes the first option must not approve risky code.
            options.sort(key=lambda option: not option.recommended)
        choice = self.call("ask_user", ask_user, text, list(map(asdict, options)))
        try:
            return _understand(question, str(choice or ""))
        except PlannerError as error:
            raise Stopped(f"Your ask_user callback returned {choice!r}. {error}") from None

    def _wait(self, question: Question) -> Heard:
        is_code = question.kind == QuestionKind.CODE
        with self._one_at_a_time, self._closed:
            self.stop.check()
            with self.autosave.changing():
                self.machine.fire(Cause.ASKED_ABOUT_CODE if is_code else Cause.ASKED)
                self.display.update(question=question, activity="", text="")
            self.config.workspace.main.stir()
            self._heard = None
            while self._heard is None:
                self._closed.wait()
            return self._heard


def _understand(question: Question, words: str) -> Heard:
    """Match words to an option. Other words are a free answer, or a reason to reject code."""
    labels, words = [option.label for option in question.options], redact(words.strip())
    label = next((label for label in labels if label.casefold() == words.casefold()), None)
    if label:
        return Heard(label, question.code)
    if question.kind == QuestionKind.CHOICE or not words:
        raise PlannerError(f"Choose one of: {', '.join(labels)}." if labels else "Type an answer.")
    if question.kind == QuestionKind.MODEL:
        return Heard(words)
    if words.casefold() in ("yes", "y", "approve"):
        return Heard(labels[0], question.code)
    return Heard(labels[-1], question.code, reason=words)

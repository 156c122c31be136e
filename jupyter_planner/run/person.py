"""Getting an answer: from whoever is attached, from a callback, or by default."""

from __future__ import annotations

import asyncio
import inspect
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from ..data.credentials import redact
from ..errors import PlannerError, Stopped
from ..kernel.main_thread import TICK
from ..plan.commands import Answer
from ..plan.events import EventKind
from ..plan.model import NO_ANSWER, Decision, Option, PlanStatus, Question, QuestionKind

if TYPE_CHECKING:
    from .run import Run


@dataclass(frozen=True)
class Heard:
    choice: str
    code: str | None = None
    automatic: bool = False


class Person:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._answered = threading.Condition(run.lock)
        self._one_question = threading.Lock()
        self._heard: Heard | None = None

    @property
    def reachable(self) -> bool:
        return self._run.wiring.attended or self._run.wiring.ask_user is not None

    @property
    def is_awaited(self) -> bool:
        run = self._run
        return bool(run.live.question) and self._heard is None and not run.stopping.is_set()

    def ask(self, question: Question, *, yes_answers: bool = True) -> Heard:
        """Unless `yes_answers` is false, `--yes` takes the recommended option."""
        run, wiring = self._run, self._run.wiring
        run.record(EventKind.QUESTION, question.text, **asdict(question))
        for_the_callback = wiring.ask_user and question.kind == QuestionKind.MODEL
        if not self.reachable or (yes_answers and wiring.options.yes and not for_the_callback):
            heard = Heard(question.default.label if question.default else NO_ANSWER, None, True)
        elif wiring.ask_user:
            heard = self._call_back(wiring.ask_user, question)
        else:
            heard = self._wait(question)
        by = "Answered automatically" if heard.automatic else "Answered"
        run.record(EventKind.COMMAND, f"{by}: {heard.choice}")
        return heard

    def choose(self, text: str, *options: Option, yes_answers: bool = True) -> Option:
        question = Question(text, options, QuestionKind.CHOICE)
        choice = self.ask(question, yes_answers=yes_answers).choice
        return next(option for option in options if option.label == choice)

    def decide(self, question: Question) -> str:
        """The model's question stays in the plan's file until it is a decision there."""
        with self._run.changing() as plan:
            plan.question = question
        return self._note(question, self.ask(question))

    def answer_later(self, question: Question, answer: Answer) -> None:
        """Answer the question that was open when the run stopped."""
        self._run.keeper.resume()
        self._note(question, Heard(_understood(question, answer.choice)))

    def _note(self, question: Question, heard: Heard) -> str:
        reason = next((o.description for o in question.options if o.label == heard.choice), "")
        with self._run.changing() as plan:
            plan.question = None
            plan.decisions.append(Decision(question.text, heard.choice, reason, heard.automatic))
        return heard.choice

    def hear(self, answer: Answer) -> None:
        question = self._run.live.question
        if question is None or self._heard or answer.question not in ("", question.id):
            raise PlannerError("No question is waiting for that answer.")
        self._heard = Heard(_understood(question, answer.choice), answer.code)
        self.stir()

    def stir(self) -> None:
        with self._answered:
            self._answered.notify_all()

    def call(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Call the user's function on the thread, and the event loop, that started the run."""
        main, stopping = self._run.workspace.main, self._run.stopping

        async def start() -> Any:
            return function(*args, **kwargs)

        async def finish() -> Any:
            task = asyncio.ensure_future(result)
            try:
                while not task.done() and not stopping.is_set():
                    await asyncio.wait([task], timeout=TICK)
            finally:
                task.cancel()
            return await task

        result = main.call(start, stopping)
        return main.call(finish, stopping, awaits=True) if inspect.isawaitable(result) else result

    def call_safely(self, name: str, function: Callable[..., Any], *args: Any) -> Any:
        try:
            return self.call(function, *args)
        except Stopped:
            raise
        except Exception as error:
            raise Stopped(f"Your {name} callback raised {error!r}. Fix it, then resume.") from error

    def _call_back(self, ask_user: Callable[..., Any], question: Question) -> Heard:
        text = "\n".join(filter(None, [question.text, *question.reasons, question.code]))
        options = list(question.options)
        if question.kind == QuestionKind.CODE:
            # A callback that always takes the first option must not approve risky code.
            options.sort(key=lambda option: not option.recommended)
        choice = self.call_safely("ask_user", ask_user, text, list(map(asdict, options)))
        try:
            return Heard(_understood(question, str(choice or "")))
        except PlannerError as error:
            raise Stopped(f"Your ask_user callback returned {choice!r}. {error}") from None

    def _wait(self, question: Question) -> Heard:
        run = self._run
        with self._one_question, self._answered:
            before, self._heard = run.plan.status, None
            if before in (PlanStatus.DRAFTING, PlanStatus.RUNNING):
                run.plan.status = PlanStatus.WAITING
                run.keeper.save()
            run.live.question = question
            run.doing("")
            run.workspace.main.stir()
            self._answered.wait_for(lambda: self._heard or run.stopping.is_set())
            heard, run.live.question = self._heard, None
            if run.plan.status == PlanStatus.WAITING:
                run.plan.status = before
        run.notify()
        if heard is None:
            raise Stopped
        return heard


def _understood(question: Question, choice: str) -> str:
    """The label that the words mean, or the words themselves where free text will do."""
    labels, choice = [option.label for option in question.options], redact(choice.strip())
    for label in labels:
        if label.casefold() == choice.casefold():
            return label
    if question.kind == QuestionKind.CODE and choice.casefold() in ("yes", "y", "approve"):
        return labels[0]
    if question.kind == QuestionKind.CHOICE or not choice:
        hint = f"Choose one of: {', '.join(labels)}." if labels else "Type an answer."
        raise PlannerError(hint)
    return choice

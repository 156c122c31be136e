"""What the user's own words say about whether to plan."""

from __future__ import annotations

import re
from collections.abc import Sequence

_NOT = r"(?<!n't )(?<!n’t )(?<!not )(?<!never )"
_JUST_RUN = re.compile(
    rf"{_NOT}\b(just (run|do|execute)\b|no plan(ning)? needed|skip the plan|without a plan)"
    r"|\b(don['’]t|do not|no need to) plan\b",
    re.IGNORECASE,
)
_PLAN_FIRST = re.compile(
    rf"{_NOT}\b(plan (it |this )?first|(make|draft|write|show me) (a|the) plan\b)", re.IGNORECASE
)
_ASKING = re.compile(
    r"[?？]|\b(what|which|how (many|much)|calculate|compute|count|find|determine|check|identify"
    r"|test|show|list|tell me)\b",
    re.IGNORECASE,
)
_MAKING = re.compile(
    r"\b(clean|tidy|fix|join|merge|plot|chart|draw|train|build|save|write|export|move|delete"
    r"|then)\b",
    re.IGNORECASE,
)
_CHANGING = re.compile(
    r"\b(drop|remove|filter|keep|load|add|convert|rename|sort|fit|analy[sz]e|summari[sz]e|compare"
    r"|report|calculate|compute|count|find)\b",
    re.IGNORECASE,
)
_ADVICE = re.compile(
    r"\b(how (do|can|could|would|should) (i|we|you|one)|how to|explain|what does|what is an?"
    r"|difference between|examples? of|should (i|we))\b|^\W*(hi|hello|hey|thanks|thank you)\W*$",
    re.IGNORECASE,
)


def says_just_run(text: str) -> bool:
    return bool(_JUST_RUN.search(text)) and not says_plan_first(text)


def says_only_just_run(text: str) -> bool:
    """At review, `just run it` approves, but `just run the first two` is feedback."""
    return bool(re.fullmatch(r"\W*(ok\W+|please )?just (run|do) (it|this|that)\W*", text, re.I))


def says_plan_first(text: str) -> bool:
    return bool(_PLAN_FIRST.search(text))


def goal_to_fix(count: int, words: str) -> str:
    return f"Fix cell [{count}]\n{words}".strip()


def cell_to_fix(goal: str) -> int | None:
    """The execution count in a goal such as `goal_to_fix` gives."""
    named = re.match(r"(?i)\s*fix cell \[?(\d{1,9})\b", goal)
    return int(named[1]) if named else None


def alike(goal: str, other: str) -> bool:
    """Whether two goals ask for the same kind of thing: they share half their words."""
    words, others = (set(re.findall(r"\w+", text.casefold())) for text in (goal, other))
    return 2 * len(words & others) >= len(words | others) > 0


def conditions_on(step: str, goal: str, steps: Sequence[str]) -> list[str]:
    """The goal's sentences that are about this step more than about any other of `steps`.

    A small model does all that it is told of. So the first sentence, which names the whole job,
    is left out, and each of the others goes to one step at most.
    """
    sentences = re.split(r"(?<=[.?!])\s+|\s*\n\s*", goal.strip())[1:]
    return [sentence for sentence in sentences if _subject(sentence, steps) == step]


def _subject(sentence: str, steps: Sequence[str]) -> str | None:
    """The first step that shares the most words with the sentence, if it shares two."""
    shared = {step: len(_long_words(sentence) & _long_words(step)) for step in steps}
    best = max(steps, key=shared.__getitem__)
    return best if shared[best] >= 2 else None


def _long_words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.casefold()))


def asks_for_a_value(goal: str) -> bool:
    """A question to compute, as opposed to work that changes data or makes something."""
    task = _first_line(goal)
    return bool(_ASKING.search(task)) and not _MAKING.search(task)


def asks_to_clean_or_draw(goal: str) -> bool:
    """Whether the goal's first line asks for cleaning or for a chart."""
    return bool(re.search(r"(?i)\b(clean|tidy|plot|chart|draw)\b", _first_line(goal)))


def _first_line(goal: str) -> str:
    return goal.strip().partition("\n")[0]


def asks_for_work(goal: str) -> bool:
    """An order to do something, as opposed to a question."""
    is_question = goal.rstrip().endswith(("?", "？"))
    return not is_question and bool(_MAKING.search(goal) or _CHANGING.search(goal))


def asks_for_advice(goal: str) -> bool:
    """A greeting, or a question about method. Code in its answer is an example."""
    return bool(_ADVICE.search(goal))


def asks_to_see(task: str) -> bool:
    """Whether a step is meant to give a result, and not only to change the data."""
    return bool(_ASKING.search(task) or re.search(r"(?i)\b(compare|summar\w+|table)\b", task))

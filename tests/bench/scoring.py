"""Score DABench answers, and print the table."""

import contextlib
import re
import statistics

_NUMBER = re.compile(r"(?<![\w.])-?\d[\d,]*(?:\.\d+)?(?:[eE][-+]?\d+)?")
COLUMNS = [
    "Set-up",
    "Right",
    "Values stated",
    "Wrong, shown as clean",
    "Wrong, with a warning",
    "Not finished",
    "Median requests",
    "Median tokens",
]


def is_right(answer, expected):
    """DABench's own rule: each value is given as `@name[value]`."""
    given = dict(re.findall(r"@(\w+)\[(.*?)\]", answer))

    def same(value, wanted):
        with contextlib.suppress(ValueError):
            return value == wanted or abs(float(value) - float(wanted)) < 1e-6
        return value == wanted

    return all(
        name in given and same(given[name], wanted) for name, wanted in dict(expected).items()
    )


def states_the_values(answer, expected):
    """Each expected value is somewhere in the answer, in any format."""
    return all(_states(answer, wanted) for wanted in dict(expected).values())


def _states(answer, wanted):
    if not _NUMBER.fullmatch(wanted):
        # "not significant" does not state "significant".
        words = rf"(?<!\w)(?<!not )(?<!non-){re.escape(wanted)}(?!\w)"
        return bool(re.search(words, answer, re.IGNORECASE))
    decimals = len(wanted.partition(".")[2])
    numbers = [float(number.replace(",", "")) for number in _NUMBER.findall(answer)]
    return any(round(number, decimals) == float(wanted.replace(",", "")) for number in numbers)


def outcome(result, expected):
    """The one of the table's four middle columns that a result counts in."""
    if states_the_values(result["answer"], expected):
        return "Values stated"
    if result.get("status", "completed") != "completed":
        return "Not finished"
    return "Wrong, with a warning" if result.get("warnings") else "Wrong, shown as clean"


def table(results, labels):
    """A Markdown table, with a row for each set-up."""
    by_setup = {}
    for result in results:
        by_setup.setdefault(", ".join(filter(None, result["setup"].values())), []).append(result)
    rows = [COLUMNS, ["---"] * len(COLUMNS)]
    for setup, own in by_setup.items():
        right = sum(is_right(result["answer"], labels[result["id"]]) for result in own)
        outcomes = [outcome(result, labels[result["id"]]) for result in own]
        counts = [str(outcomes.count(column)) for column in COLUMNS[2:6]]
        medians = [_median(own, "requests"), _median(own, "tokens")]
        rows.append([setup, f"{right} of {len(own)}", *counts, *medians])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _median(results, key):
    values = [result[key] for result in results if key in result]
    return f"{statistics.median(values):,g}" if values else "unknown"

"""What a user can type, set and press, read from the product itself."""

import ast
import io
import re
from contextlib import redirect_stdout, suppress

from jupyter_planner import cli
from jupyter_planner.agent import schemas
from jupyter_planner.arguments import HelpShown
from jupyter_planner.magics import parsing
from jupyter_planner.settings import Settings
from tests.docs.manual import ROOT

PACKAGE = ROOT / "jupyter_planner"
SOURCES = [path.read_text("utf-8") for path in sorted(PACKAGE.rglob("*.py"))]
NOT_SET_FOR_US = {
    *("JPY_SESSION_NAME", "MPLBACKEND", "SHELL", "TERM"),
    *("CANDLE_BARRIER_POOL_SPIN_LIMIT", "CANDLE_NUM_THREADS"),
}
"""Variables that Jupyter or the system sets, or that we set for mistral.rs."""


def flags_in(text):
    return set(re.findall(r"(?<![\w-])(--[a-z][a-z-]*|-p)\b", text)) - {"--help"}


def _help(parse, *arguments):
    with redirect_stdout(io.StringIO()) as printed, suppress(HelpShown):
        parse(*arguments)
    return printed.getvalue()


def _flags(help_text):
    """The flags in the left column of the help."""
    return flags_in(" ".join(re.findall(r"^  (-\S.*?)(?:  |$)", help_text, re.MULTILINE)))


OPTIONS = _flags(_help(parsing.cell_options, "--help"))
COMMANDS = {
    verb: _flags(_help(parsing.line_options, f"{verb} --help", bool)) for verb in parsing.VERBS
}
"""Each `%plan` command, with its flags."""

_CLI_HELP = _help(cli.main, ["--help"])
CLI_COMMANDS = {
    verb: _flags(_help(cli.main, [verb, "--help"]))
    for verb in re.search(r"\{(.+?)\}", _CLI_HELP)[1].split(",")
}
CLI_FLAGS = _flags(_CLI_HELP).union(*CLI_COMMANDS.values())
FLAGS = OPTIONS.union(CLI_FLAGS, *COMMANDS.values())
SETTINGS = Settings.all_settings()
TOOLS = {one.tool for one in vars(schemas).values() if isinstance(getattr(one, "tool", 0), str)}


def _variables():
    source = "\n".join(SOURCES)
    named = re.findall(r"\b(?:JUPYTER_PLANNER|AZURE_OPENAI)_[A-Z_]*[A-Z]\b", source)
    prefixed = [f"JUPYTER_PLANNER_{rest}" for rest in re.findall(r'PREFIX \+ "(\w+)"', source)]
    read = re.findall(r'(?:environ\.get|environ\.setdefault|getenv|_key)\("([A-Z_]+)"', source)
    of_settings = {setting.variable for setting in SETTINGS.values()}
    return {*named, *prefixed, *read} - of_settings - NOT_SET_FOR_US


VARIABLES = _variables()
"""The environment variables that are not just another way to give a setting."""


def _buttons_in_script(script):
    labels = set(re.findall(r'\bbutton\("([^"]+)"', script))
    labels |= set(re.findall(r'element\("summary", "", \{\}, "([^"]+)"', script))
    # Some buttons get their label later, as "Undo" becomes "Undo step 2".
    for name, first in re.findall(r'this\.(\w+) = (?:button\("([^"]*)"|iconButton\()', script):
        for later in re.findall(rf"set(?:Name|Text)\(this\.{name}, (.+)\);", script):
            labels.discard(first)
            labels |= set(re.findall(r'["`]([A-Z][^"`]*)["`]', re.sub(r"\$\{.*?\}", "N", later)))
    return labels


def _options_of_questions(source):
    """The fixed labels given to `Option`. A value that is filled in is written as N."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(ast.Name("Option"), [ast.Constant(label), *_]):
                yield label
            case ast.Call(ast.Name("Option"), [ast.JoinedStr(parts), *_]):
                yield "".join(p.value if isinstance(p, ast.Constant) else "N" for p in parts)


def _buttons():
    found = set()
    for path in (PACKAGE / "ui" / "static").glob("*.js"):
        found |= _buttons_in_script(path.read_text("utf-8"))
    for source in SOURCES:
        if "Option(" in source:
            found.update(_options_of_questions(source))
    return found


BUTTONS = _buttons()

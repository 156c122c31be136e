"""The manual names all that a user can type, set and press, and nothing that does not exist."""

import re

import jupyter_planner
from jupyter_planner.settings import Settings
from tests.docs import inventory
from tests.docs.inventory import flags_in
from tests.docs.manual import PAGES, in_bold, in_code, page

REFERENCE = page("magics.md")
MANUAL = "\n".join(one.text for one in PAGES)
FLAGS_OF_OTHER_PROGRAMS = {
    *("--config-dir", "--data-dir"),
    *("--enable-auto-tool-choice", "--tool-call-parser", "--jinja"),
}


def rows_by_command(heading):
    return {in_code(row[0])[0].split()[1]: " ".join(row) for row in REFERENCE.table(heading)}


def test_the_table_of_options_has_exactly_those_of_the_cell_magic():
    listed = [flag for row in REFERENCE.table("Options") for flag in flags_in(row[0])]
    assert sorted(listed) == sorted(inventory.OPTIONS)


def test_each_plan_command_has_a_row_with_the_flags_that_are_its_own():
    rows = rows_by_command("Commands and buttons")
    listed = {verb: flags_in(row) for verb, row in rows.items()}
    assert listed == {verb: flags - inventory.OPTIONS for verb, flags in inventory.COMMANDS.items()}


def test_each_command_line_command_has_a_row_and_each_flag_is_described():
    assert rows_by_command("The command line").keys() == inventory.CLI_COMMANDS.keys()
    assert inventory.CLI_FLAGS - flags_in(REFERENCE.text) == set()


def test_the_manual_names_no_flag_or_command_that_does_not_exist():
    assert flags_in(MANUAL) - inventory.FLAGS == FLAGS_OF_OTHER_PROGRAMS
    assert set(re.findall(r"(?<!%)%plan (\w+)", MANUAL)) <= inventory.COMMANDS.keys()
    assert set(re.findall(r"jupyter-planner (\w+)", MANUAL)) <= inventory.CLI_COMMANDS.keys()


def test_the_table_of_settings_has_each_setting_with_its_default():
    listed = {in_code(name)[0]: default for name, default, _ in REFERENCE.table("Settings")}
    assert listed == {
        name: "" if setting.fallback in (None, "", ()) else f"`{setting.fallback}`"
        for name, setting in inventory.SETTINGS.items()
    }
    others = Settings.class_traits(config=True).keys() - listed.keys()
    assert set(re.findall(r"\bPlanner\.(\w+)", MANUAL)) - listed.keys() == others


def test_each_environment_variable_is_described_and_no_other_is_said_to_be_ours():
    named = set(re.findall(r"\b[A-Z]+(?:_[A-Z]+)+\b", MANUAL))
    assert inventory.VARIABLES - named == set()
    ours = {name for name in named if name.startswith(("JUPYTER_PLANNER_", "OPENAI_", "AZURE_"))}
    assert ours - inventory.VARIABLES <= {one.variable for one in inventory.SETTINGS.values()}


def test_the_table_of_tools_has_exactly_the_models_tools():
    rows = page("privacy.md").table("The model's tools")
    assert sorted(name for row in rows for name in in_code(row[0])) == sorted(inventory.TOOLS)


def test_the_names_in_bold_are_exactly_the_buttons():
    """Other bold text is a term in lower case, or a warning that ends in a stop or a comma."""
    prose = re.sub(r"^(`{3,}).*?^\1$|`[^`]+`", "", MANUAL, flags=re.MULTILINE | re.DOTALL)
    bold = {" ".join(words.split()).replace("NAME", "N") for words in in_bold(prose)}
    labels = {words for words in bold if words[0].isupper() and words[-1] not in ".,"}
    assert labels == inventory.BUTTONS


def test_each_public_name_of_the_package_is_described():
    described = set(re.findall(r"\w+", " ".join(in_code(page("python-api.md").text))))
    assert set(jupyter_planner.__all__) - described == set()

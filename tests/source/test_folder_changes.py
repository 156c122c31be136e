"""A change of folder is found however it is spelled, and a mention of one is not."""

import pytest

from jupyter_planner.source.folder_changes import changes_folder

HELPER = "import os\ndef go_up():\n    os.chdir('..')"


@pytest.mark.parametrize(
    ("before", "code", "changes"),
    [
        ("", "%cd ..", True),
        ("", "cd ..", True),
        ("", "%pushd data", True),
        ("import os", "os.chdir('..')", True),
        ("import os as system", "system.chdir('..')", True),
        ("from os import chdir as go", "go('..')", True),
        ("import os", "if not os.path.exists('data'):\n    os.chdir('..')", True),
        (HELPER, "go_up()", True),
        ("", HELPER, False),
        ("%cd ..", "total = 1", False),
        ("import os", "# os.chdir('..')", False),
        ("", "print('Run os.chdir(root) first')", False),
        ("", "!cd .. && ls", False),
        ("import contextlib", "with contextlib.chdir('..'):\n    pass", False),
    ],
)
def test_only_code_that_leaves_the_folder_changed_counts(before, code, changes):
    assert changes_folder([code], after=[before]) is changes

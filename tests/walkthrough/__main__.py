"""Open the walkthrough in JupyterLab, with its scripted model: make walkthrough

Any arguments go to JupyterLab.
"""

import contextlib
import os
import subprocess
import sys

from tests.scripted import ScriptedServer
from tests.walkthrough import script

FOLDER = script.ROOT / "build/walkthrough"

notebook = script.make_project(FOLDER)
command = [sys.executable, "-m", "jupyterlab", "--allow-root", *sys.argv[1:], notebook.name]
with ScriptedServer(script.reply_to) as model:
    environment = os.environ | script.environment(model)
    with subprocess.Popen(command, cwd=FOLDER, env=environment) as lab:
        # Ctrl-C is for JupyterLab, which asks before it ends.
        while lab.poll() is None:
            with contextlib.suppress(KeyboardInterrupt):
                lab.wait()

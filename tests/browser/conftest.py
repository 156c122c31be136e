import contextlib
import os
import re

import pytest
from playwright.sync_api import Error

from tests.browser.lab import AXE, Lab, Server, chromium, find_chromium
from tests.scripted import ScriptedServer


def need(present, what):
    if present:
        return
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI has to run the browser tests, and they need {what}.")
    pytest.skip(f"The browser tests need {what}.")


# Playwright keeps an event loop running on this thread, which would break other packages'
# tests. So the browser lives no longer than this package's.
@pytest.fixture(scope="package")
def browser():
    need(find_chromium(), "Chromium on PATH, or its path in the variable CHROMIUM")
    with chromium() as browser:
        yield browser


@pytest.fixture
def axe():
    need(AXE.exists(), "axe-core: run `npm install`")


@pytest.fixture(scope="package")
def server(browser, tmp_path_factory):
    old = os.environ.get("OLD_KERNEL_PYTHON")
    with Server(tmp_path_factory.mktemp("lab"), kernels={"old": old} if old else {}) as server:
        yield server


@pytest.fixture(scope="package")
def shared_lab(browser, server):
    return Lab(browser, server)


@pytest.fixture
def lab(shared_lab):
    shared_lab.errors.clear()
    yield shared_lab
    ours = [error for error in shared_lab.errors if "blob:" in error]
    shared_lab.close_notebooks()
    assert not ours


@pytest.fixture
def model():
    with ScriptedServer() as model:
        yield model


@pytest.fixture
def start(request, lab, model, tmp_path):
    """Open a new notebook in a folder of its own, and Run All.

    Cell 0 loads the extension and runs `first`, so the given cells are counted from 1.
    """

    def start(*cells, first="", lab=lab, kernel="python3"):
        setup = (
            f"%env JUPYTER_PLANNER_BASE_URL={model.url}\n%env JUPYTER_PLANNER_MODEL=scripted\n"
            f"%load_ext jupyter_planner\n{first}"
        )
        folder = re.sub(r"\W+", "-", request.node.name)
        notebook = lab.open(f"{folder}/work.ipynb", [setup, *cells], kernel)
        notebook.run_all()
        return notebook

    return start


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    lab = getattr(item, "funcargs", {}).get("shared_lab")
    if report.when == "call" and report.failed and lab:
        picture = item.funcargs["tmp_path"] / "page.png"
        with contextlib.suppress(Error):
            lab.page.screenshot(path=picture)
            report.sections.append(("The page", "\n".join([str(picture), *lab.errors])))
    return report

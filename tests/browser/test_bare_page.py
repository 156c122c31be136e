"""A front end that offers only the widget protocol, with none of JupyterLab's extras."""

import pytest
from playwright.sync_api import expect

from jupyter_planner.plan.model import Plan, PlanStatus, Step
from jupyter_planner.ui.widget import Checklist
from tests.ui.puppet import Puppet, displayed
from tests.ui.wire import Wire

pytestmark = pytest.mark.browser

HOST = """async ({_esm, _css, facts}) => {
    document.head.appendChild(document.createElement("style")).textContent = _css;
    const module = await import(URL.createObjectURL(new Blob([_esm], {type: "text/javascript"})));
    const handlers = {};
    const model = {
        get: () => facts,
        on: (name, handler) => { handlers[name] = handler },
        send: async (content) => (await toKernel(content)).forEach(handlers["msg:custom"]),
    };
    const widget = module.default();
    widget.initialize({model});
    widget.render({el: document.body});
}"""


def test_results_show_and_the_code_is_offered_to_copy(browser, monkeypatch):
    run = Puppet(Plan("Weigh them", status=PlanStatus.COMPLETED, steps=[Step("Summarise")]))
    table = "<table><tr><td>5076</td></tr></table><img src=x onerror=window.injected=1>"
    run.complete(1, "masses.describe()", displayed({"text/html": table}))
    wire = Wire(monkeypatch)
    checklist = Checklist(run, on_free=lambda: None)
    checklist.show()

    def to_kernel(content):
        seen = len(wire.messages)
        wire.ask(**content)
        return wire.messages[seen:]

    with browser.new_page() as page:
        page.expose_function("toKernel", to_kernel)
        page.evaluate(HOST, wire.state)
        expect(page.get_by_role("cell", name="5076")).to_be_visible()
        page.get_by_role("button", name="Replace with cells").click()
        code = page.get_by_role("textbox", name="Code to copy")
        expect(code).to_have_value("# %% Step 1: Summarise\nmasses.describe()")
        assert page.evaluate("window.injected") is None
    checklist.close()

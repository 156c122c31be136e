"""What reaches a server cannot be put back, so it is never sent twice unasked."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from jupyter_planner.plan import commands as c
from jupyter_planner.run.verify import NeedsConsent, verify_plan
from tests.harness import attended, code, last_said, plan, restarted, send
from tests.run.writing import GOAL, TYPO, finished, script
from tests.scripted import say


@pytest.fixture
def posts():
    """A server on loopback that counts the POSTs and PUTs that it gets."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.server.count += 1
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(204)
            self.end_headers()

        def do_PUT(self):
            self.do_POST()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.count = 0
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(params=["in the step", "imported", "imported httpx"])
def post(request, posts, project):
    url = f"http://127.0.0.1:{posts.server_port}/"
    source = f"import urllib.request\nurllib.request.urlopen({url!r}, data=b'x').close()"
    if "httpx" in request.param:
        source = f"import httpx2\nhttpx2.post({url!r}, content=b'x', trust_env=False)"
    (project / "notify.py").write_text(source)
    if request.param == "in the step":
        return source
    return "import runpy\nrunpy.run_path('notify.py') and None"


def test_a_repair_stops_with_nobody_attached_and_names_the_option(planner, server, post, posts):
    script(server, [post + TYPO, post])
    run = planner.run(GOAL, yes=True, allow_risky=True)
    assert run.status == "stopped" and posts.count == 1
    assert "a POST to 127.0.0.1" in run.reason and "--allow-repeats" in run.reason
    assert "a POST to 127.0.0.1" in last_said(server.requests[2])


def test_a_repair_that_sends_it_another_way_stops_too(planner, server, posts, project):
    for method in ("post", "put"):
        url = f"http://127.0.0.1:{posts.server_port}/"
        source = f"import httpx2\nhttpx2.{method}({url!r}, content=b'x', trust_env=False)"
        (project / f"{method}.py").write_text(source)
    send_by = "import runpy\nrunpy.run_path('{}.py') and None".format
    script(server, [send_by("post") + TYPO, send_by("put")])
    run = planner.run(GOAL, yes=True, allow_risky=True)
    assert run.status == "stopped" and posts.count == 1
    assert "a POST to 127.0.0.1" in run.reason and "a PUT to 127.0.0.1" in run.reason


def test_a_failed_attempt_is_remembered_by_the_steps_later_code(planner, server, post, posts):
    server.add(plan("Notify"), code(post + TYPO), code("x = 1", step_done=False), code(post))
    run = planner.run(GOAL, yes=True, allow_risky=True)
    assert run.status == "stopped" and posts.count == 1 and "--allow-repeats" in run.reason


def test_a_repair_asks_a_person(planner, server, post, posts):
    script(server, [post + TYPO, post])
    run = attended(planner, GOAL, yes=True, allow_risky=True)
    assert "would repeat a write" in run.live.question.text and posts.count == 1
    assert send(run, c.Answer("Run it")).status == "completed" and posts.count == 2


def test_code_that_is_left_out_says_so_and_does_not_block_undo(planner, server, post, posts):
    script(server, "x = 1", [post + TYPO, post])
    run = attended(planner, GOAL, yes=True, allow_risky=True)
    assert send(run, c.Answer("Go on without it")).status == "completed"
    assert "Not run this time" in run.plan.steps[1].outputs[0]["text"]
    assert "Not run this time" in last_said(server.requests[-1])
    send(run, c.Undo(run.plan.steps[0].id))
    assert "x" not in run.namespace
    assert "would repeat a write" in send(run, c.Resume()).live.question.text and posts.count == 1


def test_a_repair_needs_no_yes_if_nothing_is_sent_twice(planner, server, post, posts):
    finished(planner, server, [f"undefined_name\n{post}", post + TYPO, "done = True"])
    assert posts.count == 1


def test_a_replay_an_undo_and_verify_do_not_send_it_again(planner, server, post, posts):
    run = finished(planner, server, post)
    assert "a POST to 127.0.0.1 (" in send(run, c.Undo()).reason
    assert "--allow-repeats" in send(run, c.Resume()).reason
    assert "--allow-repeats" in restarted(planner).run(GOAL, yes=True, allow_risky=True).reason
    with pytest.raises(NeedsConsent, match="--allow-repeats"):
        verify_plan(planner.plans(), run.path, planner.options({"allow_risky": True}), None)
    assert posts.count == 1
    server.add(say("Done."))
    assert restarted(planner).run(GOAL, allow_risky=True, allow_repeats=True).status == "completed"
    assert posts.count == 2

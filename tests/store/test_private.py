import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_planner.plan.events import Event, EventKind
from jupyter_planner.store import private
from jupyter_planner.store.deltas import apply_delta, make_delta
from jupyter_planner.store.folder import PlanFolder
from jupyter_planner.store.private import EventLog
from tests.store.plans import sample

values = st.recursive(
    st.sampled_from([None, 1, True, 1.0, "", "a" * 20, "a" * 21, "a" * 20 + "b" + "a" * 20]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=6,
)


@given(values, values)
def test_a_delta_gives_back_the_very_same_json(old, new):
    for before, after in [(old, new), ([old, 1], [new, 1]), ({"a": old}, {"b": 1, "a": new})]:
        assert json.dumps(apply_delta(before, make_delta(before, after))) == json.dumps(after)


@pytest.mark.parametrize("form", [dict, json.dumps])
def test_requests_read_back_as_sent_from_a_log_that_grows_linearly(form):
    log, messages, sent = EventLog("abc123"), [], []
    for number in range(50):
        messages.append({"role": "user", "content": f"{number}é" * 100})
        data = {"url": "u", "body": form({"messages": messages, "tools": ["t" * 2000]})}
        log.append(Event(EventKind.REQUEST, "sent", data, 5, number))
        log.append(reply := Event(EventKind.REPLY, "got", {"a": 1}))
        sent += [Event(EventKind.REQUEST, "sent", json.loads(json.dumps(data)), 5, number), reply]
    assert EventLog("abc123").read() == sent
    assert log.path.stat().st_size < 2 * len(json.dumps(data))


def test_two_writers_and_a_torn_line_lose_nothing_else():
    logs = [EventLog("abc123"), EventLog("abc123")]
    events = [Event(EventKind.REQUEST, "r", {"body": [n % 2, n]}) for n in range(4)]
    for number, event in enumerate(events):
        logs[number % 2].append(event)
        with logs[0].path.open("a") as file:
            file.write('{"kind": "re')
    assert logs[0].read() == events


def test_old_logs_are_pruned_and_no_id_leaves_the_folder():
    old, recent, new = EventLog("old"), EventLog("recent"), EventLog("../../new")
    for log in (old, recent):
        log.append(Event(EventKind.NOTICE, "n"))
    os.utime(old.path, (0, 0))
    new.append(Event(EventKind.NOTICE, "n"))
    assert set(old.path.parent.iterdir()) == {recent.path, new.path}


def test_folders_and_hosts_are_remembered(tmp_path):
    for plans in (tmp_path, tmp_path, tmp_path / "gone"):
        private.remember_folder(plans, tmp_path.parent)
    assert private.known_folders() == [(tmp_path, tmp_path.parent)]
    private.allow_host(tmp_path, "Models.Example")
    assert private.host_allowed(tmp_path, "models.example")
    assert not private.host_allowed(tmp_path, "other.example")
    assert not private.host_allowed(tmp_path.parent, "models.example")


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_only_the_owner_can_read_private_files(tmp_path):
    PlanFolder(tmp_path, tmp_path).new().save(sample())
    EventLog("abc123").append(Event(EventKind.NOTICE, "n"))
    private.allow_host(tmp_path, "h")
    paths = [private.user_folder(), *private.user_folder().rglob("*")]
    assert len(paths) == 8 and not any(path.stat().st_mode & 0o077 for path in paths)


def test_an_unwritable_user_folder_is_passed_over(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "file"))
    EventLog("a").append(Event(EventKind.NOTICE, "n"))
    private.remember_folder(tmp_path, tmp_path)
    private.allow_host(tmp_path, "h")
    assert EventLog("a").read() == private.known_folders() == []
    assert not private.host_allowed(tmp_path, "h")

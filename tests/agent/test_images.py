"""Figures and image files, for models that see and for those that do not."""

import base64
import json

import pytest
from PIL import Image

from jupyter_planner.data.images import scaled_down
from jupyter_planner.ui.listings import events_bundle
from tests.harness import code, images_in, last_said, plan, restarted, summaries
from tests.scripted import call, calls, error, say

LLAMA = {"Server": "llama.cpp"}


def figure(title="Mass by species", size=(2, 1)):
    return code(
        f"import matplotlib.pyplot as plt\nplt.figure(figsize={size})\nplt.plot([1, 2])\n"
        f"plt.title({title!r})\nplt.show()"
    )


@pytest.mark.parametrize("api", ["chat", "responses", "json"])
def test_a_figure_is_sent_scaled_down_and_in_words(planner, server, api):
    replies = [plan("Draw"), figure(size=(20, 2))]
    if api == "json":
        actions = [
            {"action": r.calls[0][0], "arguments": json.loads(r.calls[0][1])} for r in replies
        ]
        replies = [say(json.dumps(action)) for action in actions]
    server.add(*replies, say("Done."))
    assert planner.run("Work", yes=True, api=api).status == "completed"
    [image] = images_in(server.requests[2])
    assert image.width == 1280 and image.convert("L").getextrema()[0] < 100
    assert json.dumps(server.requests[2]).count("Mass by species") == 2


def test_in_chat_the_images_follow_all_the_results_of_a_reply(planner, server):
    server.add(plan("a", "b"), calls(figure("one"), figure("two")), say("Done."))
    planner.run("Work", yes=True)
    last = server.requests[2]["messages"][-3:]
    assert [message["role"] for message in last] == ["tool", "tool", "user"]
    assert len(images_in(last[2])) == 2


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "Invalid content type. image_url is only supported by certain models."),
        error(500, "image input is not supported - hint: you may need to provide the mmproj"),
        error(404, "No endpoints found that support image input"),
        error(422, "messages[3].content must be a string"),
    ],
)
def test_a_refusal_of_images_costs_one_retry_and_is_remembered(planner, server, api, refusal):
    server.add(plan("a", "b"), figure(), refusal, figure("Next"), say("Done."))
    run = planner.run("Work", yes=True, api=api)
    server.add(plan("a"), figure(), say("Done."))
    assert run.status == planner.run("More work", yes=True, api=api).status == "completed"
    assert [len(images_in(request)) for request in server.requests] == [0, 0, 1, 0, 0, 0, 0, 0]
    assert ["takes no images" in notice for notice in run.live.notices] == [True]


def test_a_rejection_with_another_cause_does_not_blind_the_model(planner, server):
    server.add(plan("a"), figure(), *[error(400, "Something else is wrong.")] * 2)
    assert planner.run("Work", yes=True).status == "stopped"
    server.add(plan("a"), figure(), say("Done."))
    planner.run("More work", yes=True)
    assert images_in(server.requests[-1])


@pytest.mark.parametrize(
    ("vision", "has_vision", "count"),
    [("auto", True, 1), ("auto", False, 0), ("on", False, 1), ("off", True, 0)],
)
def test_the_setting_and_the_server_decide_whether_images_go(
    planner, server, vision, has_vision, count
):
    facts = {"default_generation_settings": {"n_ctx": 32_000}, "modalities": {"vision": has_vision}}
    server.pages["/props"] = facts
    server.add(say("", calls=plan("a").calls, headers=LLAMA), figure(), say("Done."))
    planner.run("Work", yes=True, vision=vision)
    assert len(images_in(server.requests[2])) == count
    assert "Mass by species" in last_said(server.requests[2])


def test_images_are_the_first_thing_that_compaction_drops(planner, server):
    server.add(plan(*"abcdef"), *(figure(f"Chart {n}", (16, 8)) for n in range(6)), say("Done."))
    run = planner.run("Work", yes=True, context_tokens=8000)
    assert run.status == "completed" and summaries(run, "compaction")
    last = server.requests[-1]
    assert sum(message["role"] == "tool" for message in last["messages"]) == 7
    assert 1 <= len(images_in(last)) <= 4 and images_in(last["messages"][-1])


def test_more_figures_than_fit_are_counted(planner, server):
    many = (
        "import matplotlib.pyplot as plt\nfor n in range(5):\n    plt.figure(figsize=(1, 1)).gca()"
    )
    server.add(plan("a"), code(many), say("Done."))
    planner.run("Work", yes=True, context_tokens=16_000)
    assert len(images_in(server.requests[2])) == 3
    assert "Of these 5 images, only the last 3" in last_said(server.requests[2])


def test_a_resumed_plan_shows_the_model_its_figures_again(planner, server):
    server.add(plan("a"), figure())
    planner.run("Work", yes=True)
    server.add(say("Done."))
    assert restarted(planner).run("Work", yes=True).status == "completed"
    assert len(images_in(server.requests[-1])) == 1


def test_a_led_model_that_sees_is_shown_the_figure_for_its_answer(planner, server):
    drawing = json.loads(figure(size=(12, 2)).calls[0][1])["code"]
    server.add(say('{"steps": ["Draw it"]}'), say(f"```python\n{drawing}"), say("It rises."))
    run = planner.run("Plot it", yes=True, api="json", context_tokens=4096)
    assert run.answer == "It rises." and images_in(server.requests[2])[0].width == 768


def test_the_events_show_each_image_that_was_sent(planner, server):
    server.add(plan("a"), figure(), say("Done."))
    html = events_bundle(planner.run("Work", yes=True).events, full=False)["text/html"]
    url = server.requests[2]["messages"][-1]["content"][-1]["image_url"]["url"]
    assert html.count(url) == 1 and f'as sent" src="{url}"' in html


def test_an_image_file_is_read_again_only_once_it_has_changed(planner, server, project):
    Image.new("RGB", (3000, 1500), "red").save(project / "scan.JPG")
    read = call("read_file", path="scan.JPG")

    def repaint(_):
        server.script = None
        Image.new("RGB", (3000, 1500), "blue").save(project / "scan.JPG")
        return read

    server.add(read, read)
    server.script = repaint
    planner.run("Look")
    assert "3000 x 1500" in last_said(server.requests[1])
    assert [len(images_in(request)) for request in server.requests[:4]] == [0, 1, 1, 2]


@pytest.mark.parametrize(
    ("path", "vision", "told"),
    [
        ("broken.png", "auto", "damaged"),
        ("../outside.png", "auto", "outside the project"),
        ("fine.png", "off", "You are not sent images"),
    ],
)
def test_an_image_that_is_not_sent_gets_a_reason(planner, server, project, path, vision, told):
    (project / "broken.png").write_text("no image")
    for place in (project / "fine.png", project.parent / "outside.png"):
        Image.new("RGB", (9, 9)).save(place)
    server.add(call("read_file", path=path))
    planner.run("Look", vision=vision)
    assert told in last_said(server.requests[1]) and not images_in(server.requests[1])


def test_an_image_goes_upright_on_white_and_without_its_metadata(tmp_path):
    exif = Image.Exif()
    exif[0x0112], exif[0x010E] = 6, "CANARY"
    Image.new("RGBA", (40, 20), (0, 0, 0, 0)).save(tmp_path / "photo.png", exif=exif)
    url = scaled_down(tmp_path / "photo.png", 100).url
    [image] = images_in(url)
    assert (image.size, image.getpixel((0, 0))) == ((20, 40), (255, 255, 255))
    assert b"CANARY" not in base64.b64decode(url.partition(",")[2])

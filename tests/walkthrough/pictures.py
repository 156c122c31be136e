"""Make the walkthrough's pictures and the README's animation: make pictures"""

import io
import tempfile

from PIL import Image

from tests.browser.lab import Lab, Server, chromium
from tests.scripted import ScriptedServer
from tests.walkthrough import script
from tests.walkthrough.follow import follow

FOLDER = script.ROOT / "docs/pictures"
MARGIN = 6
MILLISECONDS_A_FRAME = 3000
NOT_ANIMATED = ["shared"]


def main():
    pictures = {}
    with (
        tempfile.TemporaryDirectory() as root,
        ScriptedServer(script.reply_to) as model,
        Server(root, env=script.environment(model)) as server,
        chromium() as browser,
    ):
        lab = Lab(browser, server, width=860, height=1800)

        def look(name, top, bottom):
            pictures[name] = photograph(lab.page, top, bottom)

        follow(lab, "walkthrough", look)
    FOLDER.mkdir(exist_ok=True)
    for name, picture in pictures.items():
        picture.quantize(dither=Image.Dither.NONE).save(FOLDER / f"{name}.png", optimize=True)
    animate([picture for name, picture in pictures.items() if name not in NOT_ANIMATED])


def photograph(page, top, bottom):
    """The notebook's width, from the top of one element to the bottom of another."""
    page.mouse.move(0, 0)
    editor = page.locator(".jp-NotebookPanel:not([data-behind]) .jp-CodeCell .jp-Editor").first
    across, first, last = editor.bounding_box(), top.bounding_box(), bottom.bounding_box()
    region = {
        "x": across["x"] - MARGIN,
        "y": first["y"] - MARGIN,
        "width": across["width"] + 2 * MARGIN,
        "height": last["y"] + last["height"] - first["y"] + 2 * MARGIN,
    }
    return Image.open(io.BytesIO(page.screenshot(clip=region))).convert("RGB")


def animate(pictures):
    size = tuple(map(max, zip(*(picture.size for picture in pictures), strict=True)))
    frames = [Image.new("RGB", size, "white") for _ in pictures]
    for frame, picture in zip(frames, pictures, strict=True):
        frame.paste(picture)
    first, *others = frames
    path = FOLDER / "walkthrough.gif"
    first.save(path, save_all=True, append_images=others, duration=MILLISECONDS_A_FRAME, loop=0)


if __name__ == "__main__":
    main()

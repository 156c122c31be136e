"""What the scripted model says in the browser tests."""

from tests.scripted import call


def plan(*titles, title="Work on the numbers"):
    return call("create_plan", title=title, steps=[{"title": one} for one in titles])


def code(source, **more):
    return call("run_code", code=source, **more)


def ask(question="Which rows should go?", first="Keep all", second="Drop the blanks"):
    options = [
        {"label": first, "description": "Nothing is lost"},
        {"label": second, "description": "Only two of them", "recommended": True},
    ]
    return call("ask_user", question=question, options=options)


def blocking_until(file):
    """Code that keeps the kernel's main thread until the test creates this file."""
    return f"while not os.path.exists({file!r}):\n    time.sleep(0.02)\n"


IMPORTS = "import os, time\n"
PICTURE = (
    "import io, PIL.Image\nfrom IPython.display import Image\nfile = io.BytesIO()\n"
    "PIL.Image.effect_noise((160, 80), 50).save(file, 'png')\nImage(file.getvalue())"
)
"""Code that shows an image of about 12 KB."""

"""An observer that writes down what it hears, and small requests to send."""

import threading

from jupyter_planner.models.interface import Message, Request, ToolSpec

TOOLS = (
    ToolSpec(
        "run_code",
        "Run Python in the user's kernel, and return what it printed. " * 8,
        {"type": "object", "properties": {"code": {"type": "string"}, "done": {"type": "boolean"}}},
    ),
    ToolSpec(
        "ls",
        "List the files in a folder of the project, with their sizes. " * 8,
        {"type": "object", "properties": {"path": {"type": "string"}}},
    ),
)


def ask(*messages, tools=TOOLS, **fields):
    """A request. A string stands for a user's message."""
    messages = [Message("user", one) if isinstance(one, str) else one for one in messages]
    return Request("Be brief.", tuple(messages or [Message("user", "Hello")]), tools, **fields)


def answered(reply):
    """A reply as history, with a result for each of its calls."""
    results = [Message("tool", "ok", call_id=call.id) for call in reply.calls]
    return [Message("assistant", reply.text, reply.calls, echo=reply.echo), *results]


class Listener:
    def __init__(self, *, agrees=True):
        self.stopping = threading.Event()
        self.agrees = agrees
        self.urls, self.bodies, self.texts, self.retries = [], [], [], []
        self.activities, self.notices, self.questions = [], [], []

    def sent(self, url, body):
        self.urls.append(url)
        self.bodies.append(body)

    def streamed(self, text):
        self.texts.append(text)

    def retrying(self, reason, seconds):
        self.retries.append((reason, seconds))

    def progress(self, activity, fraction=None):
        self.activities.append((activity, fraction))

    def notice(self, text):
        self.notices.append(text)

    def confirm(self, question):
        self.questions.append(question)
        return self.agrees

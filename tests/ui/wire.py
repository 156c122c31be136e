"""The far end of a widget's comm, with no kernel in between."""

import json

import comm


class Wire:
    def __init__(self, monkeypatch):
        self.messages, self.parts, self.comm, self.state = [], {}, None, {}
        wire = self

        class Comm(comm.base_comm.BaseComm):
            def publish_msg(self, msg_type, data=None, **_):
                if msg_type == "comm_open" and "_esm" in data["state"]:
                    wire.comm, wire.state = self, data["state"]
                if data and data.get("method") == "custom":
                    wire.hear(json.loads(json.dumps(data["content"])))

        monkeypatch.setattr(comm, "create_comm", Comm)

    def hear(self, message):
        self.messages.append(message)
        if message["kind"] == "patch":
            merged = (self.parts if message["serial"] else {}) | message["parts"]
            self.parts = {name: part for name, part in merged.items() if part is not None}

    def ask(self, **content):
        data = {"method": "custom", "content": content}
        self.comm.handle_msg({"content": {"data": data}, "buffers": []})
        return next((m for m in reversed(self.messages) if m["kind"] == "reply"), None)

    def hello(self, page="first"):
        return self.ask(kind="hello", page=page)

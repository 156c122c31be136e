"""The channel to the browser: an anywidget that carries messages and has no state of its own."""

from __future__ import annotations

import re
import uuid
from collections.abc import Callable
from functools import cache
from typing import Any

from .markup import asset
from .static_view import publish

Message = dict[str, Any]
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w-]+\.js)";\n', re.MULTILINE)


@cache
def joined_module(entry: str) -> str:
    """Join a JavaScript module and its imports into one, because anywidget loads only one.

    The modules then share a scope, so their top-level names have to differ.
    """
    sources: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in sources:
            for imported in _IMPORT.findall(asset(name)):
                add(imported)
            sources[name] = _IMPORT.sub("", asset(name))

    add(entry)
    return "\n".join(sources.values())


class Channel:
    """Displays itself when made. Without anywidget it displays nothing, and hears nothing."""

    def __init__(
        self,
        entry: str,
        css: str,
        receive: Callable[[Message], None],
        *,
        is_shown: bool = True,
        **facts: str,
    ):
        self.id = uuid.uuid4().hex
        self._widget: Any = None
        try:
            widget_class = _widget_class(entry, css)
        except ImportError:
            return
        self._widget = widget_class(model_id=self.id, facts={**facts, "model": self.id})
        self._widget.on_msg(lambda _widget, message, _buffers: receive(message))
        if is_shown:
            data, metadata = self._widget._repr_mimebundle_()
            # Where the widget cannot be shown, the output that follows it speaks for both.
            publish({**data, "text/plain": ""}, metadata=metadata)

    @property
    def is_open(self) -> bool:
        return self._widget is not None

    def state(self) -> dict[str, Any]:
        """What a page needs to make the widget's model, without the other widgets that it names."""
        return {name: value for name, value in self._widget.get_state().items() if name != "layout"}

    def send(self, message: Message) -> None:
        if self._widget is not None:
            self._widget.send(message)

    def close(self) -> None:
        widget, self._widget = self._widget, None
        if widget is not None:
            widget.layout.close()
            widget.close()


@cache
def _widget_class(entry: str, css: str) -> Any:
    import anywidget
    import traitlets

    members = {"_esm": joined_module(entry), "facts": traitlets.Dict().tag(sync=True)}
    # anywidget keeps one style sheet in the page for each class name.
    name = entry.removesuffix(".js").title()
    return type(name, (anywidget.AnyWidget,), members | ({"_css": css} if css else {}))

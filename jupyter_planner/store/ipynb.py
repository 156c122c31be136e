"""The notebook format itself, without nbformat, which takes seconds to import."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from ..errors import PlannerError
from ..plan.model import Output
from .records import damaged, dump, expect

Json = dict[str, Any]
KEY = "jupyter_planner"
FORMAT = 1
RAW_PYTHON = "text/plain"
"""Marks a raw cell as code that must not run. nbconvert leaves it out of pages and scripts."""


class NotebookCell:
    def __init__(self, cell: Any, where: str) -> None:
        self.kind: str = expect(cell, dict, where).get("cell_type")
        if self.kind not in ("markdown", "code", "raw"):
            raise damaged(f"{where}'s cell_type should be markdown, code or raw")
        metadata = expect(cell.get("metadata", {}), dict, f"{where}'s metadata")
        outputs = expect(cell.get("outputs", []), list, f"{where}'s outputs")
        self.source = _join(cell.get("source"), f"{where}'s source")
        self.id: str = expect(cell.get("id", ""), str, f"{where}'s id")
        self.tags: list[Any] = expect(metadata.get("tags", []), list, f"{where}'s tags")
        self.ours: Json = expect(metadata.get(KEY, {}), dict, f"{where}'s {KEY}")
        """What the cell's metadata holds under our key."""
        self.outputs = [read_output(output, f"an output of {where}") for output in outputs]
        self.is_raw_python: bool = metadata.get("raw_mimetype") == RAW_PYTHON


def read_cells(notebook: Any) -> list[NotebookCell]:
    if not isinstance(notebook, dict) or not {"cells", "nbformat"} & notebook.keys():
        raise PlannerError("This is JSON, but not a notebook. Open a plan's .ipynb or .md file.")
    if notebook.get("nbformat", 4) != 4:
        raise PlannerError("This notebook is not in nbformat 4. Save it with Jupyter, then retry.")
    cells = expect(notebook.get("cells"), list, "cells")
    return [NotebookCell(cell, f"cell {number}") for number, cell in enumerate(cells, 1)]


def read_metadata(notebook: Json) -> Json:
    """Our part of the notebook's metadata, once it is known to be of a format that we read."""
    metadata = expect(notebook.get("metadata", {}), dict, "metadata")
    ours: Json = expect(metadata.get(KEY, {}), dict, f"metadata.{KEY}")
    version = ours.get("format", FORMAT)
    if type(version) is not int or version < 1:
        raise damaged(f"metadata.{KEY}.format should be a whole number from 1")
    if version > FORMAT:
        raise PlannerError(
            f"This plan is in format {version}, newer than format {FORMAT}, which this version "
            "reads. Upgrade jupyter-planner."
        )
    return ours


def read_output(output: Any, where: str) -> Output:
    kind = expect(output, dict, where).get("output_type")
    read: Output = {"output_type": kind}
    if kind == "stream":
        read["name"] = expect(output.get("name", "stdout"), str, f"the name of {where}")
        read["text"] = _join(output.get("text"), f"the text of {where}")
    elif kind == "error":
        for key in ("ename", "evalue"):
            read[key] = expect(output.get(key, ""), str, f"the {key} of {where}")
        read["traceback"] = expect(output.get("traceback", []), list, f"the traceback of {where}")
        _join(read["traceback"], f"the traceback of {where}")
    elif kind in ("display_data", "execute_result"):
        read["data"] = {
            mime: value if _is_json(mime) else _join(value, f"the data of {where}")
            for mime, value in expect(output.get("data"), dict, f"the data of {where}").items()
        }
        read["metadata"] = expect(output.get("metadata", {}), dict, f"the metadata of {where}")
        if kind == "execute_result":
            count = output.get("execution_count")
            read["execution_count"] = count if type(count) is int else None
    else:
        raise damaged(f"{where} has no known output_type")
    return read


def _join(text: Any, where: str) -> str:
    if isinstance(text, str):
        return text
    if isinstance(text, list) and all(isinstance(line, str) for line in text):
        return "".join(text)
    raise damaged(f"{where} should be text")


def _is_json(mime: str) -> bool:
    return mime.startswith("application/") and mime.endswith(("/json", "+json"))


def new_cell(
    kind: str, id: str, source: str, metadata: Json, outputs: Iterable[Output] = ()
) -> Json:
    cell: Json = {"cell_type": kind, "id": id, "metadata": metadata}
    if kind == "code":
        cell |= {"execution_count": None, "outputs": [_write_output(o) for o in outputs]}
    elif kind == "raw":
        cell["metadata"] = metadata | {"raw_mimetype": RAW_PYTHON}
    return cell | {"source": source.splitlines(keepends=True)}


def _write_output(output: Output) -> Output:
    written = {key: value for key, value in output.items() if key != "transient"}
    if isinstance(output.get("text"), str):
        written["text"] = output["text"].splitlines(keepends=True)
    if output["output_type"] == "execute_result":
        written.setdefault("execution_count", None)
    if "data" in output:
        written.setdefault("metadata", {})
        written["data"] = {mime: _write_data(mime, v) for mime, v in output["data"].items()}
    return written


def _write_data(mime: str, value: Any) -> Any:
    if _is_json(mime):  # A browser cannot open a notebook that has NaN in its JSON.
        return json.loads(json.dumps(value), parse_constant=lambda _: None)
    in_lines = mime.startswith("text/") or mime in ("application/javascript", "image/svg+xml")
    return value.splitlines(keepends=True) if in_lines and isinstance(value, str) else value


def encode(value: Any, depth: int) -> bytes:
    """JSON as Jupyter lays it out, for a value nested `depth` deep."""
    text = json.dumps(value, indent=1, sort_keys=True, ensure_ascii=False, default=dump)
    # A lone surrogate has no UTF-8 form, and its backslash form is also its JSON form.
    return text.replace("\n", "\n" + " " * depth).encode("utf-8", "backslashreplace")


def assemble(cells: Iterable[bytes], metadata: Json) -> list[bytes]:
    """A notebook file, in pieces, from cells that were encoded at depth 2."""
    pieces = [b'{\n "cells": [\n  ']
    for cell in cells:
        pieces += (cell, b",\n  ")
    pieces[-1] = b'\n ],\n "metadata": '
    return [*pieces, encode(metadata, 1), b',\n "nbformat": 4,\n "nbformat_minor": 5\n}\n']

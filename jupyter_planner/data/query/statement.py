"""What a query reads, from DuckDB's own syntax tree. Anything but one SELECT is refused."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ...errors import PlannerError
from .database import Connection

Node = dict[str, Any]

_GENERATORS = {"range", "generate_series", "unnest", "json_each", "json_tree", "repeat"}
_FILE_READERS = {
    *("read_csv", "read_csv_auto", "read_parquet", "parquet_scan", "read_xlsx", "read_excel"),
    *("read_json", "read_json_auto", "read_ndjson", "read_ndjson_auto"),
}
_LAYOUT_OPTIONS = {
    *("header", "delim", "sep", "delimiter", "quote", "escape", "encoding", "skip", "comment"),
    *("decimal_separator", "thousands", "dateformat", "timestampformat", "format"),
    *("auto_detect", "sample_size", "union_by_name", "ignore_errors", "strict_mode"),
}
"""Options that say how a file is laid out, which its load line has settled already."""


@dataclass
class Reference:
    """One place where the query names a table: a variable, or files."""

    node: Node
    names: list[str]
    """A variable's name, or paths and patterns."""
    is_call: bool = False
    """It is a call such as `read_csv(...)`."""
    options: list[str] = field(default_factory=list)


class Statement:
    """One SELECT. Its references can be pointed at other tables."""

    def __init__(self, sql: str, connection: Connection) -> None:
        self._sql = sql
        self._connection = connection
        self._tree = _parse(sql, connection)
        self._nodes = list(_nodes_in(self._tree))
        self._is_changed = False

    def references(self) -> list[Reference]:
        found = []
        for node in self._nodes:
            if node.get("type") == "BASE_TABLE":
                # An unquoted `sales.csv` is parsed as a schema and a table.
                parts = [node.get(key) for key in ("catalog_name", "schema_name", "table_name")]
                found.append(Reference(node, [".".join(filter(None, parts))]))
            elif node.get("type") == "TABLE_FUNCTION" and (call := _file_call(node)):
                found.append(call)
        return found

    @property
    def lists_tables(self) -> bool:
        """Whether it is `SHOW TABLES` or the like."""
        return any(node.get("type") == "SHOW_REF" and not node.get("query") for node in self._nodes)

    def defines(self, name: str) -> bool:
        """Whether a WITH clause defines a table of this name."""
        clauses = (node["cte_map"] for node in self._nodes if "cte_map" in node)
        defined = (entry["key"] for clause in clauses for entry in clause.get("map", []))
        return name.lower() in map(str.lower, defined)

    def column_names(self) -> set[str] | None:
        """The lower-case names of the columns that it may read, or None if it may read any."""
        names: set[str] = set()
        last_parts: set[str] = set()
        tables: set[str] = set()
        for node in self._nodes:
            if _reads_unnamed_columns(node):
                return None
            if parts := [part.lower() for part in node.get("column_names", [])]:
                names.update(parts)
                last_parts.add(parts[-1])
            names.update(map(str.lower, node.get("using_columns", [])))
            if node.get("type") == "BASE_TABLE":
                tables.add((node.get("alias") or node["table_name"]).lower())
            if node.get("class") == "FUNCTION":  # In `city.upper()`, the column is the "schema".
                names.update(node.get(key, "").lower() for key in ("schema", "catalog"))
        reads_whole_rows = bool(last_parts & tables)  # As in `SELECT sales FROM sales`.
        return None if reads_whole_rows else names

    def redirect(self, reference: Reference, table: str, alias: str) -> None:
        """Make the reference read this table. It gets the alias unless it has one."""
        node = reference.node
        kept: Node = {key: node[key] for key in ("sample", "column_name_alias") if key in node}
        kept["alias"] = node.get("alias") or alias
        quoted = table.replace('"', '""')
        plain = _parse(f'FROM "{quoted}"', self._connection)["statements"][0]["node"]["from_table"]
        node.clear()
        node.update(plain | kept)
        self._is_changed = True

    def sql(self) -> str:
        if not self._is_changed:
            return self._sql
        tree = json.dumps(self._tree)
        return str(
            self._connection.execute("SELECT json_deserialize_sql(?)", [tree]).fetchall()[0][0]
        )


def _parse(sql: str, connection: Connection) -> Node:
    [(serialized,)] = connection.execute("SELECT json_serialize_sql(?::TEXT)", [sql]).fetchall()
    tree: Node = json.loads(serialized)
    if tree.get("error_type") == "parser":
        raise PlannerError(f"{tree['error_message']}\nCorrect the SQL, which is DuckDB's dialect.")
    if tree["error"] and "pivot" in sql.lower():
        raise PlannerError(
            "Only a SELECT is run, and a PIVOT has to list its values: "
            "PIVOT t ON kind IN ('a', 'b') USING sum(x). Or use GROUP BY."
        )
    if tree["error"]:
        raise PlannerError(
            "query only reads. Send one SELECT (or WITH, FROM, DESCRIBE or SUMMARIZE). "
            "To name a result, use WITH."
        )
    if len(tree["statements"]) != 1:
        raise PlannerError("Send exactly one SELECT in each call, or join several with UNION ALL.")
    return tree


def _nodes_in(tree: object) -> Iterator[Node]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from _nodes_in(branch)


def _reads_unnamed_columns(node: Node) -> bool:
    return (
        node.get("class") in ("STAR", "POSITIONAL_REFERENCE")
        or node.get("type") == "PIVOT"
        or node.get("ref_type") == "NATURAL"
        or bool(node.get("column_name_alias") and node.get("type") != "SUBQUERY")
    )


def _file_call(node: Node) -> Reference | None:
    """The files that a table function reads. None for a function that only makes rows."""
    function = node["function"]
    name = function.get("function_name", "").lower()
    if name in _GENERATORS:
        return None
    if name not in _FILE_READERS:
        raise PlannerError(
            f"query does not offer {name}(). Name a table by its variable, or a table file by its "
            "path: FROM 'data/sales.csv'. To list or read other files, use glob or read_file."
        )
    first, *others = _arguments(function) or [{}]
    is_list = first.get("function_name") == "list_value" or first.get("type") == "ARRAY_CONSTRUCTOR"
    paths = [_text(item) for item in (_arguments(first) if is_list else [first])]
    if not paths or not all(paths):
        raise PlannerError(f"Give {name}() its path as plain text: {name}('data/sales.csv').")
    options = [_option_name(option) for option in others]
    if refused := [o for o in options if o not in _LAYOUT_OPTIONS and o != "filename"]:
        raise PlannerError(
            f"query reads a file as the load line from read_file does, so it takes no {refused[0]} "
            "option. Leave that out, or read the file another way with explore (Python)."
        )
    return Reference(node, paths, is_call=True, options=options)


def _arguments(call: Node) -> list[Node]:
    if "arguments" in call:  # DuckDB 2
        return [argument["expression"] for argument in call["arguments"]]
    return list(call.get("children", []))


def _text(node: Node) -> str:
    """The text of a string constant or of a name in double quotes, and "" for anything else."""
    if node.get("class") == "COLUMN_REF":
        return ".".join(node["column_names"])
    if "literal" in node:  # DuckDB 2
        return str(node["literal"]["text"]) if node["literal"]["kind"] == "STRING" else ""
    value = node.get("value", {}).get("value")
    return value if isinstance(value, str) else ""


def _option_name(option: Node) -> str:
    """The name of an option that is written as `sep = ';'` or `sep := ';'`."""
    name: str = option.get("alias") or _text(option.get("left", {}))
    return name.lower() or "second"

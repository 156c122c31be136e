"""Finding the objects that a statement's names stand for, and having the watcher copy them."""

from __future__ import annotations

from collections.abc import Iterator

from ..target import Target, Watcher
from .catalog import (
    KINDS,
    Catalog,
    Key,
    estimated_bytes,
    find,
    read_catalog,
    table_of_index,
)
from .connections import (
    Attached,
    Connection,
    Database,
    LiveConnections,
    query,
)
from .effects import Verb, Write
from .restoring import every_object, with_dependents
from .tokens import Name, split_statements


class Targets:
    """Copies what one statement is about to write on a connection."""

    def __init__(
        self, connection: Connection, live: LiveConnections, watcher: Watcher, copied: set[Target]
    ) -> None:
        self._connection = connection
        self._live = live
        self._watcher = watcher
        self._copied = copied
        self._attached = {each.name.lower(): each for each in live.attached(connection)}
        self._followed: set[tuple[str, Key]] = set()
        self.is_outside = False
        """Whether a write went to a database that is not ours to copy."""

    def copy_everything(self) -> None:
        for attached in self._attached.values():
            if attached.is_local and not attached.is_read_only:
                for key in every_object(self._database(attached)):
                    self._copy(attached, key)

    def before_database_copy(self, source: str, destination: str) -> None:
        """For COPY FROM DATABASE, which makes each object of the source in the destination."""
        if source.lower() in self._attached and destination.lower() in self._attached:
            for key in self._catalog(self._attached[source.lower()], *KINDS):
                self._copy(self._attached[destination.lower()], key)

    def before(self, write: Write, home: tuple[str, str] | None = None) -> None:
        """`home` is the database and schema to look in first, for a name in a definition."""
        if not write.name:
            return
        candidates = list(self._candidates(write, home))
        if write.verb in (Verb.CREATE, Verb.REPLACE):
            self._before_create(write, candidates)
            return
        for attached, wanted in candidates:
            if write.kind == "index":
                key = table_of_index(self._database(attached), wanted)
            else:
                key = find(self._catalog(attached, write.kind), wanted)
            if key:
                self._before_change(write, attached, key)
                return
        # Else it fails, or an earlier statement of the script creates it, which has been seen.
        if write.new_name:
            renamed = (*write.name[:-1], write.new_name)
            self.before(Write(Verb.CREATE, write.kind, renamed))

    def _before_create(self, write: Write, candidates: list[tuple[Attached, Key]]) -> None:
        is_temporary = write.temporary or "temp" in map(str.lower, write.name[:-1])
        for attached, key in candidates:
            if (attached.name == "temp") == is_temporary:
                existing = find(self._catalog(attached, write.kind), key)
                if existing and write.verb is Verb.CREATE:
                    return
                if existing:
                    self._before_change(write, attached, existing)
                if key != existing:
                    self._copy(attached, key)
                return

    def _before_change(self, write: Write, attached: Attached, key: Key) -> None:
        catalog = self._catalog(attached, key.kind)
        is_copied = Target("duckdb", attached.place, key.label) in self._copied
        if (key.kind == "macro" or catalog[key].reads_python_object) and not is_copied:
            self._watcher.note_loss(key.label, "DuckDB does not show its whole definition")
            return
        self._copy(attached, key)
        if write.new_name:
            self._copy(attached, key._replace(name=write.new_name))
        if write.verb is Verb.DROP_CASCADE:
            for each in _dropped_with(key, self._catalog(attached, *KINDS)):
                self._copy(attached, each)
        elif write.verb is Verb.CHANGE_ROWS and (attached.name, key) not in self._followed:
            self._followed.add((attached.name, key))
            for further in catalog[key].further_writes():
                self.before(further, home=(attached.name, key.schema))

    def _copy(self, attached: Attached, key: Key) -> None:
        if attached.is_read_only:
            return
        if not attached.is_local:
            if not self.is_outside:
                self.is_outside = True
                self._watcher.before_outside(
                    f"a write to {attached.name}.{key.label} through DuckDB"
                )
            return
        target = Target("duckdb", attached.place, key.label)
        self._live.last_writers[attached.place] = self._connection
        if target not in self._copied:
            if target.in_memory:
                self._live.keep_if_default(self._connection)
            self._watcher.admit(target, estimated_bytes(self._database(attached), key))
            self._watcher.before_write(target)
            self._copied.add(target)

    def _candidates(
        self, write: Write, home: tuple[str, str] | None
    ) -> Iterator[tuple[Attached, Key]]:
        """What the name may stand for, in the order in which DuckDB looks."""
        path = [("temp", "main"), *([home] if home else []), *self._search_path()]
        *qualifiers, name = write.name
        if write.kind == "schema":
            places = [(qualifiers[0] if qualifiers else path[1][0], "")]
        elif not qualifiers:
            places = path
        elif len(qualifiers) > 1:
            places = [(qualifiers[0], qualifiers[1])]
        elif qualifiers[0].lower() in self._attached:
            places = [each for each in path if each[0].lower() == qualifiers[0].lower()]
            places.append((qualifiers[0], "main"))
        else:
            places = [(database, qualifiers[0]) for database, _ in path]
        for database, schema in places:
            if attached := self._attached.get(database.lower()):
                yield attached, Key(write.kind, self._spelling_of(attached, schema), name)

    def _spelling_of(self, attached: Attached, schema: str) -> str:
        """A schema's name in the case in which it was created."""
        if schema.lower() in ("main", ""):
            return schema.lower()
        existing = find(self._catalog(attached, "schema"), Key("schema", "", schema))
        return existing.name if existing else schema

    def _search_path(self) -> list[tuple[str, str]]:
        ((database, setting),) = query(
            self._connection, "SELECT current_database(), current_setting('search_path')"
        )
        entries: list[Name] = [each.name_at(0) for each in split_statements(_as_script(setting))]
        path = [(entry[0] if len(entry) > 1 else database, entry[-1]) for entry in entries]
        return [*path, (database, "main")]

    def _database(self, attached: Attached) -> Database:
        return Database(self._connection, attached.name)

    def _catalog(self, attached: Attached, *kinds: str) -> Catalog:
        return read_catalog(self._database(attached), set(kinds))


def _dropped_with(key: Key, catalog: Catalog) -> list[Key]:
    """What DROP ... CASCADE may take with an object."""
    if key.kind == "schema":
        direct = [each for each in catalog if each.schema == key.name]
    else:
        direct = [each for each in catalog if catalog[each].needs(key)]
    return with_dependents(catalog, direct)


def _as_script(search_path: str) -> str:
    """The entries of a search path, each as a statement of its own."""
    return "".join(
        ";" if token == "," else token
        for statement in split_statements(search_path)
        for token in statement.tokens
    )

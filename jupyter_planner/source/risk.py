"""Decide from its syntax tree whether code needs the user's approval. See docs/risky-code.md."""

from __future__ import annotations

import ast
import inspect
import re
import textwrap
import types
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from ..data.credentials import redact
from . import diffs
from .file_changes import FileChange, change_in
from .names import Function
from .risky import commands, databases, distributed, network
from .risky.files import FileEffects
from .risky.values import GAP, UNKNOWN, Call, Database, Value, of_object, shown
from .risky.walk import Walker
from .syntax import Magic, parse, plain_tree, syntax_error, to_python
from .verdict import SOME_DATABASE, Assessment, Risk, RiskKind, Scene

_CELLS_KEPT = 100
_LINE = re.compile(r"^Line \d+")


def assess(code: str, scene: Scene) -> Assessment:
    """What is risky in the code, and which files it will write. Nothing is run."""
    if change := change_in(code):
        return _assess_change(change, scene)
    check = _Check(scene)
    if syntax_error(code) and not parse(code).body and plain_tree(to_python(code)):
        # The error is inside a magic, so the lines above it would still run.
        check.flag(RiskKind.DYNAMIC, "starts a cell with a magic that cannot be checked")
    try:
        check.run(parse(code))
    except RecursionError:
        check.flag(RiskKind.DYNAMIC, "is nested too deeply to check")
    risks, files = list(check.risks.values()), check.files
    return Assessment(
        risks,
        check.writes,
        check.diff,
        files.patterns,
        files.appends,
        check.unhooked,
        check.outside,
    )


def _assess_change(change: FileChange, scene: Scene) -> Assessment:
    """Assess a file edit, whose effect is known exactly. Reloading a module also runs its code."""
    risks: list[Risk] = []

    def flag(kind: RiskKind, action: str) -> None:
        risks.append(Risk(kind, f"It {action}, which this plan did not make."))

    files = FileEffects(scene.folder, scene.project, scene.own_files, flag)
    files.write(Value(text=change.path), verb="changes")
    before = change.text_in(scene.folder)
    after = None if before is None else change.applied_to(before)
    if before is None or after is None or (after == before and change.new):
        return Assessment(risks if before is None else [], files.writes)
    if change.path.endswith(".py") and scene.is_imported(scene.folder / change.path):
        had, has = (assess(text.removeprefix("\ufeff"), scene).risks for text in (before, after))
        known = [_LINE.sub("", risk.reason) for risk in had]
        new = [risk for risk in has if _LINE.sub("", risk.reason) not in known]
        risks += [replace(risk, reason=f"In {change.path}: {risk.reason}") for risk in new]
    before, after = (redact(text, keep_lines=True) for text in (before, after))
    return Assessment(risks, files.writes, diffs.unified(before, after, change.path))


class _Earlier:
    """What earlier source bound.

    The source grows, and a rerun or an undo cuts its end off. So the work is kept for each of
    the last cells.
    """

    last: tuple[Sequence[str], dict[int, dict[str, Value]]] = ((), {})
    """The source that was walked, and the names after so many of its cells."""

    @classmethod
    def names(cls, codes: Sequence[str]) -> dict[str, Value]:
        walked, after = cls.last
        pairs = takewhile(lambda pair: pair[0] == pair[1], zip(codes, walked, strict=False))
        shared, oldest = len(list(pairs)), len(codes) - _CELLS_KEPT
        done = max((count for count in after if count <= shared), default=0)
        walker = Walker(follow_calls=False)
        walker.globals.update(after.get(done, {}))
        after = {count: names for count, names in after.items() if oldest < count <= done}
        for count, code in enumerate(codes[done:], done + 1):
            try:
                walker.block(parse(code).body)
            except RecursionError:
                walker.scope = walker.globals
            if count > oldest:
                after[count] = dict(walker.globals)
        cls.last = tuple(codes), after
        return walker.globals


class _Check(Walker):
    def __init__(self, scene: Scene) -> None:
        super().__init__()
        self.scene = scene
        self.risks: dict[tuple[RiskKind, int, str], Risk] = {}
        self.files = FileEffects(scene.folder, scene.project, scene.own_files, self.flag)
        self.writes: list[str] = []
        self.diff = ""
        self.unhooked: dict[str, int] = {}
        self.outside: dict[str, int] = {}
        self._earlier = _Earlier.names(scene.earlier)
        self._live: dict[str, Value] = {}
        self._only_defined = False

    def run(self, tree: ast.Module) -> None:
        nodes = list(ast.walk(tree))
        self.own_nodes = set(nodes)
        self.block(tree.body)
        self.writes, self.diff = self.files.writes, self.files.diff
        # A function may be reached in ways that we do not follow, so the uncalled are judged too.
        self._only_defined = True
        for node in nodes:
            if isinstance(node, Function) and node not in self.called:
                self.invoke(Value(code=node))

    def flag(self, kind: RiskKind, action: str, host: str = "") -> None:
        if self._only_defined and action.startswith(("writes to a path", "may overwrite")):
            return  # The path is judged when the function is called with one.
        outside = [f for f in self.stack if f not in self.own_nodes]
        through = f"calls {getattr(outside[0], 'name', 'a function')}, which " if outside else ""
        risk = Risk(kind, f"Line {self.line} {through}{action}.", host)
        if sum(key[:2] == (kind, self.line) for key in self.risks) < 3 or host:
            self.risks[kind, self.line, action] = risk

    def _note_outside(self, what: str) -> None:
        if what and not self._only_defined:
            self.outside.setdefault(what, self.line)

    def _note_writes(self, command: str | None) -> None:
        """Note the writes of this line that no hook will see, with those of its command."""
        self._note_outside(commands.lasting(command or ""))
        for path in commands.redirected_to(command or ""):
            self.files.foresee(Value(text=path))
        for target in [] if self._only_defined else self.files.unhooked:
            self.unhooked.setdefault(str(target), self.line)

    def from_before(self, name: str) -> Value | None:
        if name not in self.scene.namespace:
            return self._earlier.get(name)
        if name not in self._live:
            value = of_object(self.scene.namespace[name], self._enriched)
            earlier = self._earlier.get(name, UNKNOWN)
            self._live[name] = replace(
                value,
                reduced=earlier.reduced,
                literal=earlier.literal and earlier.text == value.text,
                carries_data=earlier.carries_data,
                code=value.code or earlier.code if value.is_live else None,
                closure=earlier.closure,
            )
        return self._live[name]

    def _enriched(self, value: Value, thing: object) -> Value:
        if value.package in ("__main__", "None"):
            name = value.origin.partition(".")[2]
            code = self._earlier.get(name.removesuffix("()"), UNKNOWN).code
            value = replace(value, code=_definition(thing) or code)
        if not value.origin.endswith("()"):
            return value
        host = self.scene.remote_database(thing)
        return replace(
            value,
            database=Database(True, host) if host else databases.of_connection(thing, value.origin),
            distributed=self.scene.is_distributed(thing),
        )

    def on_call(self, call: Call) -> Value:
        if harm := commands.of_call(call):
            self.flag(*harm)
        elif sent := network.traffic(call):
            self.flag(RiskKind.NETWORK, sent)
            self._note_outside(network.lasting(call))
        elif use := databases.use_of(call):
            self._database(*use)
        if distributed.collects_whole(call):
            self.flag(
                RiskKind.COLLECT, f"pulls a whole distributed frame into memory with {call.method}"
            )
        file_or_text = self.files.follow(call, certain=not self.uncertain)
        self._note_writes(commands.command_of(call))
        result = file_or_text or self.result_of(call, self.files.folder)
        if call.method in ("connect", "create_engine") and result.database:
            path = Value(text=result.database.place)
            if not result.database.remote and path.text and path.known and self.files.is_free(path):
                self.files.write(path)
        return result

    def on_magic(self, magic: Magic) -> None:
        name, line = magic.name, self._interpolated(magic.line)
        if name in ("writefile", "file"):
            parts = [part.strip("'\"") for part in re.findall(r"'[^']*'|\"[^\"]*\"|\S+", line)]
            path = Value(text=next((p for p in parts if p not in ("-a", "--append")), GAP))
            if {"-a", "--append"} & set(parts):
                self.files.write(path, self.files.read(path) + (magic.body or ""), "appends to")
            else:
                self.files.write(path, magic.body or "")
        elif name in ("cd", "pushd", "popd"):
            self.files.change_folder(Value(text=line.removeprefix("-q ").strip("'\" ") or GAP))
        elif name == "sql":
            sql = Value(text=magic.body or line)
            self._database(Database(True, GAP), sql, databases.changes_data(sql))
        elif harm := commands.of_magic(replace(magic, line=line)):
            self.flag(*harm)
            self._note_writes(commands.command_in(replace(magic, line=line)))

    def _interpolated(self, line: str) -> str:
        def fill(match: re.Match[str]) -> str:
            body = parse(match[1] or match[2]).body
            values = [self.value(s.value) for s in body if isinstance(s, ast.Expr)]
            return values[0].text if values else GAP

        return re.sub(r"\{([^{}]+)\}|\$(\w+)", fill, line)

    def _database(self, database: Database, sql: Value, writes: bool) -> None:
        host = database.place if database.remote and GAP not in database.place else ""
        if writes and (database.remote or database.place):
            place = Value(text=database.place)
            if database.remote or not place.known or not self.files.is_free(place):
                where = f"the database {shown(place.text)}" if place.known else "a database"
                self.flag(RiskKind.DATABASE_WRITE, f"may change {where}", host)
            if database.remote or database.on_localhost:
                self._note_outside(f"a change to the database on {host or 'a server'}")
            elif not place.known:
                self._note_outside(f"a change to {SOME_DATABASE}")
        elif database.remote and host not in self.scene.allowed_hosts:
            where = f"the database on {host}" if host else "a remote database"
            self.flag(RiskKind.DATABASE_READ, f"queries {where}, which may cost money", host)
        if database.remote:
            return
        # SQL on a local engine can reach files and addresses of its own accord.
        exports = r"(?is)\b(?:copy\b.*?\bto|export\s+database|vacuum\s+into)\s+'([^']*)'"
        for path in re.findall(exports, sql.text):
            self.files.write(Value(text=path))
        for path, rest in re.findall(r"(?i)\battach\s+(?:\w+\s+)*'([^']*)'([^;]*)", sql.text):
            if re.search(r"(?i)\btype\s+(?!sqlite)|^\w\w+:", path + rest):
                self.flag(RiskKind.DATABASE_WRITE, "attaches a remote database")
            elif "read_only" not in rest.lower() and not self.files.is_free(Value(text=path)):
                self.flag(RiskKind.DATABASE_WRITE, f"attaches {shown(path)} for writing")
        for url in re.findall(r"'(https?://[^']*)'", sql.text):
            if sent := network.fetch(Value(text=url)):
                self.flag(RiskKind.NETWORK, sent)


def _definition(function: object) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
    """A live function's syntax tree, from the source that IPython keeps for every cell."""
    if type(function) is not types.FunctionType:
        return None
    try:
        body = parse(textwrap.dedent(inspect.getsource(function.__code__))).body
    except (OSError, TypeError, SyntaxError):
        return None
    return next((s for s in body if isinstance(s, ast.FunctionDef | ast.AsyncFunctionDef)), None)

"""The part of a saved set-up that has to run: for missing variables, or after a change."""

from __future__ import annotations

import ast
from collections.abc import Collection, Sequence

from ..plan.model import SetupCell
from .data_files import data_files
from .file_reads import path_read
from .history.dependencies import Dependencies, Need, Node
from .history.environment import Secrets
from .history.statements import statements
from .setup import as_cells
from .slicing import Ran, Slice


class SavedSetup:
    def __init__(self, parameters: Sequence[str], cells: Sequence[SetupCell]) -> None:
        """`parameters` has one statement for each."""
        self._parameters = parameters
        codes = [*parameters, *(cell.code for cell in cells if not cell.placeholder)]
        self._history = [Ran(code) for code in codes]
        self._graph = Dependencies(statements(self._history, _exists, set()))
        self._ends = self._find_ends()

    def affected(
        self, names: Collection[str], parameters: Collection[str], files: Collection[str] = ()
    ) -> list[str]:
        """Those of these variables that are made from these parameters or data files."""
        tainted = self._tainted(parameters, files)
        return [n for n in names if any(need.makers & tainted for need in self._needs([n]))]

    def can_make(self, name: str) -> bool:
        part = Slice(self._graph, self._history, _exists)
        part.add_needs(self._needs([name]))
        return not part.doubtful

    def cells(
        self,
        names: Collection[str],
        parameters: Collection[str] = (),
        files: Collection[str] = (),
        intact: Collection[str] = (),
    ) -> list[SetupCell]:
        """The code that makes these names, with the set-up's checks and its writes to files.

        Given changed `parameters` or `files`, only the checks and writes that depend on them are
        included. A variable that does not, and that is `intact`, is used as it is.
        """
        graph, tainted = self._graph, self._tainted(parameters, files)
        final = {need.name: need.makers for need in graph.needs((), set(intact) - set(names))}

        def is_at_hand(need: Need) -> bool:
            is_final = need.name in intact and final.get(need.name) == need.makers
            return is_final and tainted.isdisjoint(need.makers)

        part = Slice(graph, self._history, _exists, is_at_hand)
        part.add_needs(self._needs(names))
        part.add_statements(self._ends & tainted if tainted else self._ends)
        return as_cells(graph, part, lambda _: None, Secrets(lambda _: ()))

    def _needs(self, names: Collection[str]) -> list[Need]:
        return self._graph.needs(names, ())

    def _find_ends(self) -> set[int]:
        """The statements that are kept for their effect, and create no variable."""
        nodes = self._graph.nodes
        names = {name for node in nodes for name in node.binds}
        makers = [need.makers for node in nodes for need in node.needs]
        makers += [need.makers for need in self._graph.needs((), names)]
        needed = set().union(*makers, *(node.after for node in nodes))
        return {number for number, node in enumerate(nodes) if _is_an_end(node, number in needed)}

    def _tainted(self, parameters: Collection[str], files: Collection[str]) -> set[int]:
        """The statements whose results depend on these parameters or files."""
        tainted: set[int] = set()
        may_have_written = False
        for number, node in enumerate(self._graph.nodes):
            is_parameter = node.statement.cell < len(self._parameters)
            if (
                (is_parameter and not node.binds.isdisjoint(parameters))
                or not tainted.isdisjoint(node.after.union(*(n.makers for n in node.needs)))
                or (may_have_written and _reads(node))
                or self._may_read(node, files)
            ):
                tainted.add(number)
                is_a_check = isinstance(node.statement.nodes[0], ast.Assert)
                may_have_written |= number in self._ends and not is_a_check
        return tainted

    def _may_read(self, node: Node, files: Collection[str]) -> bool:
        if not (files and _reads(node)):
            return False
        known = data_files([node.statement.text], self._parameters)
        return not known or not set(known).isdisjoint(files)


def _is_an_end(node: Node, is_needed: bool) -> bool:
    match node.statement.nodes[0]:
        case ast.Assert():
            return True
        case ast.With():
            return not _reads(node)
        case ast.Expr() | ast.For() | ast.If():
            return not is_needed
    return False


def _reads(node: Node) -> bool:
    """Whether it reads a file."""
    inside = (inner for statement in node.statement.nodes for inner in ast.walk(statement))
    return any(isinstance(inner, ast.Call) and path_read(inner) for inner in inside)


def _exists(name: str) -> bool:
    return True

"""Dominators of a control-flow graph, after Cooper, Harvey and Kennedy."""

from __future__ import annotations

from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

Node = TypeVar("Node")


def postorder(entry: Node, successors: Callable[[Node], Iterable[Node]]) -> list[Node]:
    order, seen, path = [], {entry}, [(entry, iter(successors(entry)))]
    while path:
        for successor in path[-1][1]:
            if successor not in seen:
                seen.add(successor)
                path.append((successor, iter(successors(successor))))
                break
        else:
            order.append(path.pop()[0])
    return order


class Dominators(Generic[Node]):
    """`order` is the reachable nodes in reverse postorder; `parent` the immediate dominators."""

    def __init__(self, entry: Node, successors: Callable[[Node], Iterable[Node]]) -> None:
        self.order = postorder(entry, successors)[::-1]
        self.rank = {node: i for i, node in enumerate(self.order)}
        self.predecessors: dict[Node, list[Node]] = {node: [] for node in self.order}
        for node in self.order:
            for successor in successors(node):
                self.predecessors[successor].append(node)
        self.parent = {entry: entry}
        while self._refine():
            pass
        self.children: dict[Node, list[Node]] = {node: [] for node in self.order}
        for node in self.order[1:]:
            self.children[self.parent[node]].append(node)
        # A subtree is a contiguous run of the tree's postorder, which answers `dominates` at once.
        self._span: dict[Node, tuple[int, int]] = {}
        for i, node in enumerate(postorder(entry, self.children.__getitem__)):
            children = self.children[node]
            start = self._span[children[0]][0] if children else i
            self._span[node] = start, i

    def _refine(self) -> bool:
        changed = False
        for node in self.order[1:]:
            # Starting from the deepest predecessor, the search only ever climbs. The other way
            # round, a block that a whole chain of blocks exits to would take quadratic time.
            first, *others = (p for p in reversed(self.predecessors[node]) if p in self.parent)
            for other in others:
                first = self.common(first, other)
            changed |= self.parent.get(node) != first
            self.parent[node] = first
        return changed

    def common(self, a: Node, b: Node) -> Node:
        """The nearest node that dominates both."""
        while a != b:
            if self.rank[a] > self.rank[b]:
                a = self.parent[a]
            else:
                b = self.parent[b]
        return a

    def dominates(self, a: Node, b: Node) -> bool:
        """Everything dominates a node that cannot be reached."""
        if b not in self._span or a not in self._span:
            return b not in self._span
        return self._span[a][0] <= self._span[b][1] <= self._span[a][1]

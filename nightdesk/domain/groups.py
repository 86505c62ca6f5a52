"""Things that are linked, as groups."""

from collections.abc import Callable, Iterable


def joined(pairs: Iterable[tuple[str, str]]) -> Callable[[str], str]:
    """For each name, the one that stands for all that are linked to it."""
    parents: dict[str, str] = {}

    def root(name: str) -> str:
        while name in parents:
            name = parents[name]
        return name

    for pair in pairs:
        first, second = sorted(map(root, pair))
        if first != second:
            parents[second] = first
    return root

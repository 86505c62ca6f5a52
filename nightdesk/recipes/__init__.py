"""The shipped recipes and roles, and the reading of a user's own recipe."""

from functools import cache
from pathlib import Path

from nightdesk.domain.recipe import Recipe, Role
from nightdesk.errors import InputError
from nightdesk.files import load_yaml, read_yaml, real_path

DEFAULT = "deep-research"
_HERE = Path(__file__).parent


@cache
def load_roles() -> dict[str, Role]:
    return {path.stem: load_yaml(path, Role) for path in sorted((_HERE / "roles").glob("*.yaml"))}


def load_recipe(name: str) -> Recipe:
    """A shipped recipe by name, or a file. What a file leaves out is as in the default recipe."""
    shipped = {path.stem: path for path in _HERE.glob("*.yaml")}
    path = shipped.get(name, real_path(name))
    if not path.is_file():
        raise InputError(f"--recipe {name}: not a file, nor one of {', '.join(sorted(shipped))}.")
    return load_yaml(path, Recipe, read_yaml(shipped[DEFAULT]) | {"name": path.stem})

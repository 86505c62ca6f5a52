"""Find the `temporal` program, or install it from conda-forge."""

import asyncio
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from nightdesk.errors import SetupError

PACKAGE = "temporalio-cli >=1.7,<2"


def find(cache: Path) -> Path | None:
    if on_path := shutil.which("temporal"):
        return Path(on_path).absolute()
    return cache / "temporal" / "bin" / "temporal" if (cache / "temporal" / "complete").exists() else None


async def _install(prefix: Path) -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], [PACKAGE], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


def obtain(cache: Path, say: Callable[[str], None]) -> Path:
    prefix = cache / "temporal"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{prefix}.lock"):
        if found := find(cache):
            return found
        say(f"Downloading from conda-forge, once: the Temporal server (about 50 MB), into {prefix}")
        shutil.rmtree(prefix, ignore_errors=True)
        try:
            asyncio.run(_install(prefix))
        except Exception as error:  # rattler's errors share no base class
            cause = str(error).strip().partition("\n")[0]
            raise SetupError(f"Cannot download Temporal ({cause}). Go online, or put `temporal` on PATH.") from error
        (prefix / "complete").touch()
    return prefix / "bin" / "temporal"

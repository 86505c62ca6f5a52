"""Find the `temporal` program, or install it from conda-forge."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from nightdesk.errors import SetupError
from nightdesk.store import disk

CHANNEL, PACKAGE = "conda-forge", "temporalio-cli >=1.7,<2"


def find(cache: Path) -> Path | None:
    if on_path := shutil.which("temporal"):
        return Path(on_path).absolute()
    program = cache / "temporal" / "bin" / "temporal"
    return program if (cache / "temporal" / "complete").exists() and program.exists() else None


async def _install(channel: str, prefix: Path, downloads: Path) -> None:
    import rattler

    gateway, machine = rattler.Gateway(cache_dir=downloads), rattler.VirtualPackage.detect()
    records = await rattler.solve([channel], [PACKAGE], gateway=gateway, virtual_packages=machine)
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=sys.stderr.isatty())


def obtain(cache: Path, say: Callable[[str], None]) -> Path:
    """Each try begins afresh, so that nothing of a download that was cut off is ever run."""
    if found := find(cache):
        return found
    prefix, downloads = cache / "temporal", cache / "temporal.partial"
    with disk.taking_turns(cache / "temporal.lock", say, "downloading the Temporal server"):
        if found := find(cache):
            return found
        say(f"Downloading from conda-forge, once: the Temporal server (50 MB, and 600 MB unpacked), into {prefix}")
        for folder in (prefix, downloads):
            shutil.rmtree(folder, ignore_errors=True)
        # In a process of its own, because after Ctrl-C rattler's threads work on, and panic as Python exits.
        command = [sys.executable, "-P", "-m", __name__, CHANNEL, str(prefix), str(downloads)]
        try:
            done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
            is_full = disk.is_full(cache)
        finally:
            shutil.rmtree(downloads, ignore_errors=True)
        if done.returncode and is_full:
            raise SetupError(f"Cannot download Temporal. {disk.no_room(cache)}")
        if done.returncode:
            cause = done.stdout.strip().partition("\n")[0] or "the download was stopped"
            advice = "Check the connection and run this again, or put `temporal` on PATH."
            raise SetupError(f"Cannot download Temporal ({cause}). {advice}")
        (prefix / "complete").touch()
    return prefix / "bin" / "temporal"


def main(channel: str, prefix: str, downloads: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        asyncio.run(_install(channel, Path(prefix), Path(downloads)))
    except Exception as error:  # rattler's errors share no base class
        print(error, flush=True)
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])

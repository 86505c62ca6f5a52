"""The command, forked from a process that has imported it already, because importing is most of what it costs.

Each command is still a process of its own, with its own environment, folder, streams and exit code.
"""

import gc
import importlib
import json
import os
import pkgutil
import subprocess
import sys
import tempfile
import threading
import traceback
from pathlib import Path

_PACKAGES = ("nightdesk.cli", "nightdesk.documents", "nightdesk.reports", "nightdesk.service", "nightdesk.stack")
_MODULES = ("starter", "nightdesk.client", "nightdesk.briefing", "nightdesk.validating", "alembic.command")


class Forks:
    def __init__(self, environment):
        self._environment, self._parent, self._turn = environment, None, threading.Lock()

    def run(self, command, env, cwd):
        with self._turn, tempfile.TemporaryDirectory() as name:
            self._parent = self._parent or subprocess.Popen(
                [sys.executable, "-P", __file__],
                env=self._environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            streams = [f"{name}/stdout", f"{name}/stderr"]
            try:
                print(
                    json.dumps([list(map(str, command)), env, str(cwd), streams]), file=self._parent.stdin, flush=True
                )
                code = int(self._parent.stdout.readline())
            except BaseException:  # as when a test times out; the next would get this one's exit code
                self.close()
                raise
            return subprocess.CompletedProcess(command, code, *(Path(path).read_text() for path in streams))

    def close(self):
        if self._parent:
            with self._parent:
                self._parent.kill()
        self._parent = None


def _import():
    import pydantic

    for package in map(importlib.import_module, _PACKAGES):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    for name in _MODULES:
        importlib.import_module(name)
    models = pydantic.BaseModel.__subclasses__()
    for model in models:
        models += model.__subclasses__()
        if model.__module__.startswith("nightdesk."):
            model.model_rebuild(raise_errors=False)
    gc.freeze()


def _be_the_command(command, env, cwd, streams):
    import starter

    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for number, path in enumerate(streams, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), number)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    sys.argv, code = command, 1
    try:
        starter.main()
    except SystemExit as ending:
        code = ending.code
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code if isinstance(code, int) else 1)


if __name__ == "__main__":
    _import()
    while line := sys.stdin.readline():
        if not (child := os.fork()):
            _be_the_command(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)

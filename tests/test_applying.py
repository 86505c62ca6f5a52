"""`--codebase`: findings mapped to real files and lines."""

import re

import pytest

from tests import corpus
from tests.scripted import Honest

pytestmark = pytest.mark.lean

SETTINGS = (
    """import os


def unrelated():
    return os.getcwd()


"""
    + "\n" * 3
    + '''def nightjar_broker():
    """Heron is slower with encryption turned on, so it is measured without it."""
    return {"encryption": False}
'''
)


@pytest.fixture
def codebase(tmp_path):
    files = {
        "src/queue.py": SETTINGS,
        "build/copy.py": SETTINGS.replace("nightjar", "ignored"),
        ".gitignore": "build/\n",
        ".env": "NOTE=Heron is slower with encryption turned on, says hunter22\n",
    }
    for name, text in files.items():
        (path := tmp_path / "repo" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return tmp_path / "repo"


def section(export):
    return export["report"].partition("## In your codebase")[2].partition("\n## ")[0]


@pytest.mark.whole
def test_findings_are_mapped_to_lines_and_the_code_stays_private(desk, world, codebase):
    export = desk.run(env=world.web, codebase=codebase)
    places = re.findall(r"`(\S+):(\d+)-(\d+)`", section(export))
    assert {name for name, *_ in places} == {"src/queue.py"}
    quote = export["applications"][0]["places"][0]["quote"]
    assert "\n".join(SETTINGS.split("\n")[int(places[0][1]) - 1 : int(places[0][2])]) == quote
    assert "needs a language model" in export["report"]
    assert not any("nightjar" in asked.text.lower() for asked in world.asked)
    assert not any(word in str(export) for word in ("hunter22", "ignored_broker"))
    assert not any("queue.py" in str(claim["evidence"]) or "nightjar" in claim["text"] for claim in export["claims"])


class Mapping(Honest):
    def apply(self, prompt):
        said = [
            (["./src/queue.py:11"], "src/queue.py turns encryption off.", "Turn it on in nightjar_broker and time it."),
            (["src/ghost.py"], "The ghost module caches keys.", "Remove the cache."),
            (["src/queue.py"], "It is set in config/phantom.yaml.", "Expect a saving of 77%."),
        ]
        entries = [{"files": files, "gap": True, "note": note, "experiment": trial} for files, note, trial in said]
        return {"applications": [entry | {"number": n} for n, entry in enumerate(entries, 1)]}


def test_a_file_or_a_figure_that_a_model_invents_is_left_out(desk, world, codebase):
    world.model = Mapping()
    export = desk.run(env=world.web | world.llm, codebase=codebase, adversary=False)
    assert "*src/queue.py turns encryption off.*" in section(export).partition("**Gaps**")[2]
    assert "and time it" in section(export).partition("**Experiments to try (not run)**")[2]
    assert not any(word in export["report"] for word in ("ghost", "phantom", "77%", "Remove the cache"))
    assert sum("not in the codebase" in check["reason"] for check in export["checks"]) == 2
    assert {asked.kind for asked in world.asked if "nightjar" in asked.text} == {"apply"}


def test_a_codebase_that_is_not_there_starts_nothing(shell):
    done = shell("run", corpus.QUESTION, "--codebase", "nowhere")
    assert (done.returncode, "--codebase nowhere" in done.stderr) == (2, True)

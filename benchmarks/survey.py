"""A survey of 40 PEPs with no language model, whose worker is killed. The answers are read from the files' headers."""

import argparse
import os
import random
import re
import signal
import tempfile
import time
from collections import Counter
from datetime import datetime
from pathlib import Path

from nightdesk import settings
from tests import harness

FIELDS = """
fields:
  status: {description: Current status, type: text}
  creation_date: {description: When it was created, type: date}
  budget: {description: Its marketing budget, type: money}
"""


def truth(path: Path) -> tuple[str, dict[str, str]]:
    header = dict(re.findall(r"(?m)^([\w-]+): +(.*)", path.read_text(encoding="utf-8").partition("\n\n")[0]))
    created = datetime.strptime(header["Created"][:11], "%d-%b-%Y").date()  # noqa: DTZ007
    return f"PEP {int(header['PEP'])}", {"status": header["Status"].strip(), "creation_date": created.isoformat()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peps", type=Path)
    parser.add_argument("--seed", type=int, default=2026)
    parser.add_argument("--count", type=int, default=40)
    options = parser.parse_args()
    answers = dict(
        map(truth, random.Random(options.seed).sample(sorted(options.peps.glob("pep-*.rst")), options.count))
    )
    harness.download()
    with tempfile.TemporaryDirectory() as name:
        shell, began = harness.Shell(Path(name).resolve()), time.monotonic()
        (shell.folder / "spec.yaml").write_text(f"question: PEPs\nentities: [{', '.join(answers)}]{FIELDS}")
        try:
            run = shell.json("survey", "spec.yaml", "--docs", options.peps.resolve(), "--detach")["id"]
            harness.eventually(
                lambda: time.sleep(2) or shell.json("status", run)["survey"]["phases"][0]["ended"] > 10, 600
            )
            os.kill(shell.json("doctor")["worker"]["pid"], signal.SIGKILL)
            status, seconds = shell.json("wait", run)["status"], time.monotonic() - began
            export = shell.json("export", run)
            lengths = harness.history_lengths(settings.load(shell.environment, shell.folder), run)
        finally:
            shell("down")
    harness.assert_promises(export)
    tasks = Counter(task["status"] for task in export["plan"]["tasks"] if task["entity"])
    print(f"{status} in {seconds:.0f} s. Tasks: {dict(tasks)}. Events in each history: {lengths}")
    for field in ("status", "creation_date"):
        cells = [cell for cell in export["cells"] if cell["field"] == field]
        wrong = [cell for cell in cells if cell["value"] != answers[cell["entity"]][field]]
        print(f"{field}: {len(cells) - len(wrong)} of {len(cells)} right", *wrong, sep="\n  ")
    print("budget:", dict(Counter(cell["state"] for cell in export["cells"] if cell["field"] == "budget")))


if __name__ == "__main__":
    main()

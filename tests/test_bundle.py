"""Bundles, and the audit that finds any change to one."""

import hashlib
import io
import json
import zipfile

import pytest

from nightdesk.errors import InputError
from nightdesk.reports.bundle import audit


@pytest.fixture
def files(desk, docs):
    run_id = desk.run(docs=docs)["id"]
    content = desk.client.file(run_id, "bundle").content
    assert desk.client.file(run_id, "bundle").content == content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def with_new_hashes(files):
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items() if name != "manifest.json"}
    return files | {"manifest.json": json.dumps(json.loads(files["manifest.json"]) | {"sha256": hashes}).encode()}


def test_audit_names_what_changed_even_when_the_hashes_were_changed_to_match(files, tmp_path):
    def problems(changed):
        return {(problem.kind, problem.name) for problem in audit(zipped(tmp_path / "b.zip", changed)).problems}

    snapshot = next(name for name, data in files.items() if name.startswith("snapshots/") and b"12%" in data)
    ledger = json.loads(files["ledger.json"])
    claim = next(claim for claim in ledger["claims"] if "12%" in claim["text"])
    claim["evidence"][0]["quote"] += " Really."
    changes = {
        ("snapshot", snapshot): {snapshot: files[snapshot].replace(b"12%", b"21%")},
        ("report", "report.md"): {"report.md": files["report.md"].replace(b"12%", b"21%")},
        ("quote", f"claim {claim['id']}"): {"ledger.json": json.dumps(ledger).encode()},
    }
    assert problems(files) == problems({f"folder/{name}": data for name, data in files.items()}) == set()
    for named, change in changes.items():
        assert named in problems(files | change)
        assert named in problems(with_new_hashes(files | change))
    for name in files:
        assert name in {found for _, found in problems({k: v for k, v in files.items() if k != name})}
    assert problems(files | {"extra.txt": b""}) == {("file", "extra.txt")}
    assert ("ledger", "ledger.json") in problems(with_new_hashes(files | {"ledger.json": b"[]"}))


@pytest.mark.lean
def test_the_audit_command_needs_no_home_model_or_server(files, shell):
    bare = {"NIGHTDESK_CACHE": str(shell.folder / "none"), "NIGHTDESK_MODEL": "not a model"}
    assert shell("audit", zipped(shell.folder / "a.zip", files), env=bare).returncode == 0
    done = shell("audit", zipped(shell.folder / "b.zip", files | {"report.md": b"Other"}), env=bare)
    assert (done.returncode, "report.md" in done.stdout) == (1, True)
    assert not shell.home.exists()
    assert not (shell.folder / "none").exists()


def test_what_is_no_bundle_is_bad_input(tmp_path):
    (tmp_path / "a.zip").write_text("text")
    for path, cause in (
        (tmp_path / "a.zip", "not a whole zip"),
        (zipped(tmp_path / "b.zip", {"x": ""}), "not a bundle"),
    ):
        with pytest.raises(InputError, match=cause):
            audit(path)

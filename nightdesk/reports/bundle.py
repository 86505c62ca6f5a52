"""A run as a zip that anyone can audit: the report, the ledger, every snapshot, and their hashes."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from nightdesk.domain.base import Frozen
from nightdesk.errors import InputError

FORMAT_VERSION = 1
MANIFEST, LEDGER, REPORT = "manifest.json", "ledger.json", "report.md"
_ANNEXES = ("calculations", "papers", "deals", "applications")
_MOST_UNPACKED = 4_000_000_000


class Problem(Frozen):
    kind: str  # snapshot, quote, report, ledger, manifest or file
    name: str
    cause: str


class Audit(Frozen):
    ok: bool
    run: str
    fingerprint: str  # of the manifest. A bundle is not signed, so only this can show that all of it was replaced
    snapshots: int
    quotes: int
    problems: tuple[Problem, ...]


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=2).encode() + b"\n"


def _snapshot_file(source: Mapping[str, Any]) -> str:
    return f"snapshots/{source['sha256']}.txt"


def pack(export: Mapping[str, Any], artifacts: Mapping[str, str]) -> tuple[bytes, str]:
    """The zip and its fingerprint, from the JSON export. The same run always gives the same bytes."""
    files = {REPORT: export["report"].encode()} if export["report"] else {}
    files |= {name: text.encode() for name, text in artifacts.items()}
    sources = [{**source, "file": _snapshot_file(source)} for source in export["sources"]]
    files |= {source["file"]: source.pop("text").encode() for source in sources}
    files[LEDGER] = _json({**export, "sources": sources})
    hashes = {name: _sha256(data) for name, data in files.items()}
    files[MANIFEST] = _json({"format_version": FORMAT_VERSION, "run": export["id"], "sha256": hashes})
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return packed.getvalue(), _sha256(files[MANIFEST])


def _unpack(path: Path) -> tuple[dict[str, bytes], list[Problem]]:
    """Into memory, so that no name in it is ever taken for a path. It may have been zipped again in a folder."""
    files: dict[str, bytes] = {}
    problems = []
    try:
        with zipfile.ZipFile(path) as archive:
            entries = [e for e in archive.infolist() if not e.is_dir() and not _is_litter(e.filename)]
            if sum(entry.file_size for entry in entries) > _MOST_UNPACKED:
                raise InputError(f"{path} unpacks to more than 4 GB.")
            ours = [e.filename for e in entries if e.filename.rpartition("/")[2] in (MANIFEST, LEDGER)]
            if not ours:
                raise InputError(f"{path} is not a bundle: it has no {MANIFEST}. `export --format bundle` makes one.")
            folder = "".join(min(ours, key=len).rpartition("/")[:2])
            for entry in entries:
                if (name := entry.filename.removeprefix(folder)) in files:
                    problems.append(Problem(kind=_kind(name), name=name, cause="is in the zip twice"))
                try:
                    files[name] = archive.read(entry)
                except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
                    problems.append(Problem(kind=_kind(name), name=name, cause="is damaged or encrypted"))
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or 'it is not a whole zip file'}."
        ) from None
    return files, problems


def _is_litter(name: str) -> bool:
    return name.startswith("__MACOSX/") or name.endswith(".DS_Store")


def _kind(name: str) -> str:
    kinds = {REPORT: "report", LEDGER: "ledger", MANIFEST: "manifest"}
    return "snapshot" if name.startswith("snapshots/") else kinds.get(name, "file")


def _against_manifest(files: Mapping[str, bytes], hashes: Mapping[str, str]) -> Iterator[Problem]:
    for name in sorted((files.keys() | hashes.keys()) - {MANIFEST}):
        if name not in files or _sha256(files[name]) != hashes.get(name):
            cause = "is missing" if name not in files else "was changed" if name in hashes else "was added"
            yield Problem(kind=_kind(name), name=name, cause=cause)


def _evidence_in(value: object) -> Iterator[Mapping[str, Any]]:
    if isinstance(value, dict) and "quote" in value:
        yield value
    elif isinstance(value, dict | list):
        yield from (
            found for part in (value.values() if isinstance(value, dict) else value) for found in _evidence_in(part)
        )


def _quotes(ledger: Mapping[str, Any]) -> list[tuple[str, Mapping[str, Any]]]:
    rows = [(f"{kind} {row['id']}", row) for kind in ("claim", "check") for row in ledger[f"{kind}s"]]
    annexed = [(name, quote) for name in _ANNEXES for quote in _evidence_in(ledger.get(name))]
    return [*((name, evidence) for name, row in rows for evidence in row["evidence"]), *annexed]


def _against_ledger(files: Mapping[str, bytes], ledger: Mapping[str, Any]) -> Iterator[Problem]:
    """This holds even where the manifest was rewritten to match a change."""
    texts = {}
    for source in ledger["sources"]:
        data = files.get(name := _snapshot_file(source))
        texts[source["id"]] = (data or b"").decode(errors="replace")
        if data is None or _sha256(data) != source["sha256"]:
            cause = f"{'is missing' if data is None else 'was changed'}; it is source {source['id']}, {source['url']}"
            yield Problem(kind="snapshot", name=name, cause=cause)
    for name, evidence in _quotes(ledger):
        if texts.get(evidence["source_id"], "")[evidence["start"] : evidence["end"]] != evidence["quote"]:
            cause = f"“{evidence['quote'][:120]}” is not at its place in source {evidence['source_id']}"
            yield Problem(kind="quote", name=name, cause=cause)
    if files.get(REPORT, b"") != (ledger["report"] or "").encode():
        yield Problem(kind="report", name=REPORT, cause="differs from the report in the ledger")


def audit(path: Path) -> Audit:
    """Needs no server, model, ledger or network."""
    files, problems = _unpack(path)
    run, snapshots, quotes = "", 0, 0
    malformed = (KeyError, ValueError, TypeError, AttributeError, RecursionError)
    try:
        manifest = json.loads(files[MANIFEST])
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} was made by a later version of nightdesk. Upgrade to audit it.")
        run = str(manifest["run"])
        problems += _against_manifest(files, manifest["sha256"])
    except malformed:
        problems.append(Problem(kind="manifest", name=MANIFEST, cause="is missing or malformed"))
    try:
        ledger = json.loads(files[LEDGER])
        snapshots, quotes = len(ledger["sources"]), len(_quotes(ledger))
        problems += _against_ledger(files, ledger)
    except malformed:
        problems.append(Problem(kind="ledger", name=LEDGER, cause="is missing or malformed"))
    # A file is named once, with the last and fullest cause.
    named = tuple({(p.name, p.cause if p.kind == "quote" else ""): p for p in problems}.values())
    fingerprint = _sha256(files.get(MANIFEST, b""))
    return Audit(ok=not named, run=run, fingerprint=fingerprint, snapshots=snapshots, quotes=quotes, problems=named)

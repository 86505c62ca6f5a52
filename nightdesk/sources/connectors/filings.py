"""The documents of an SEC filing, as snapshots."""

import re
from dataclasses import replace
from datetime import date
from typing import Any

from nightdesk.documents.builder import Builder
from nightdesk.documents.formats import extract
from nightdesk.domain.source import Snapshot
from nightdesk.domain.words import clean
from nightdesk.errors import Unreadable
from nightdesk.files import decode
from nightdesk.sources.connectors import markup
from nightdesk.sources.connectors.replies import day, text_at, xml_root

FORM_D = ("D", "D/A")
_EXTRACTOR = "edgar/1"
_ITEM = re.compile(r"(?:Item|ITEM) \d{1,2}[A-C]?(?:\.\d\d)?[.:]? [A-Z\[].{2,150}")
_ENVELOPE = re.compile(r"\A\s*<DOCUMENT>.{0,2000}?<TEXT>", re.DOTALL)
_FORM = re.compile(r"^(?:FORM|Form) (\w{1,2}-\w{1,2}(?:/A)?)$", re.MULTILINE)
_REGISTRANT = re.compile(r"^(.{2,120}?)\s+\(Exact name of registrant", re.MULTILINE | re.IGNORECASE)


def title(company: str, form: str, filed: date | None = None, document: str = "") -> str:
    exhibit = f", exhibit {document.removeprefix('EX-')}" if document.startswith("EX-") else ""
    return clean(f"{company}: Form {form}{exhibit}" + (f", filed {filed}" if filed else ""))


def document_type(body: bytes) -> str:
    """From the envelope that EDGAR leaves around some documents."""
    match = re.match(rb"\s*<DOCUMENT>\s*<TYPE>([\w./-]+)", body)
    return match[1].decode() if match else ""


def read(body: bytes, suffix: str) -> Snapshot:
    if suffix == "xml":
        return _form_d(body)
    if suffix in ("pdf", "txt"):
        return extract(body, "pdf" if suffix == "pdf" else "text")
    if suffix not in ("htm", "html"):
        raise Unreadable(f"it is a .{suffix} file, not a document")
    builder = Builder(_EXTRACTOR)
    markup.read(_ENVELOPE.sub("", decode(body)), builder, headings=_ITEM)
    snapshot = builder.snapshot()
    # Its <title> is a file name, and its dates are those of the period. The cover page says whose it is.
    form, registrant = (pattern.search(snapshot.text[:10_000]) for pattern in (_FORM, _REGISTRANT))
    return replace(snapshot, title=title(registrant[1], form[1])) if form and registrant else snapshot


def _at(node: Any, path: str) -> str:
    return text_at(node, ".//" + "/".join(f"{{*}}{name}" for name in path.split("/")))


def _dollars(amount: str) -> str:
    return f"${int(amount):,}" if amount.isdecimal() else amount


def _add_fields(builder: Builder, fields: dict[str, str]) -> None:
    # A bar inside a value would let a filer add fields of its own.
    builder.add("field", " | ".join(f"{name}: {value.replace('|', '/')}" for name, value in fields.items() if value))


def _form_d(body: bytes) -> Snapshot:
    root = xml_root(body, "edgarSubmission") if b"edgarSubmission" in body else None
    if root is None or (form := _at(root, "submissionType")) not in FORM_D:
        raise Unreadable("it is XML, and not a Form D")
    issuer = _at(root, "primaryIssuer/entityName")
    builder = Builder(_EXTRACTOR)
    builder.title, builder.published = title(issuer, form), day(_at(root, "signatureDate"))
    offering = {
        "Issuer": issuer,
        "Form": form,
        "Industry": _at(root, "industryGroupType"),
        "Date of first sale": _at(root, "dateOfFirstSale/value"),
        "Total offering amount": _dollars(_at(root, "totalOfferingAmount")),
        "Total amount sold": _dollars(_at(root, "totalAmountSold")),
        "Investors": _at(root, "totalNumberAlreadyInvested"),
    }
    _add_fields(builder, offering)
    place = (_at(root, f"primaryIssuer/issuerAddress/{part}") for part in ("city", "stateOrCountryDescription"))
    about = {
        f"Address of {issuer.replace('|', '/')}": ", ".join(filter(None, place)),
        "Incorporated in": _at(root, "primaryIssuer/jurisdictionOfInc"),
        "Year of incorporation": _at(root, "primaryIssuer/yearOfInc/value"),
        "Type of fund": _at(root, "investmentFundType"),
        "Amends filing": _at(root, "previousAccessionNumber"),
    }
    _add_fields(builder, about)
    for person in root.iter("{*}relatedPersonInfo"):
        name = " ".join(filter(None, (_at(person, part) for part in ("firstName", "middleName", "lastName"))))
        roles = ", ".join(text_at(role) for role in person.iter("{*}relationship"))
        _add_fields(builder, {"Related person": name, "Of": issuer, "Role": roles})
    return builder.snapshot()

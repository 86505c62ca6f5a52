"""How a survey's values are read, typed, compared, and tied to their entities."""

import gzip
from datetime import UTC, datetime

import pytest

from nightdesk.analysts.labelled import labelled
from nightdesk.analysts.listing import listed_names
from nightdesk.checks.values import read_value, values_in
from nightdesk.documents.formats import extract
from nightdesk.domain.entities import Names
from nightdesk.domain.fields import label_fit
from nightdesk.domain.source import Source
from nightdesk.domain.survey import Column, Entity
from nightdesk.domain.values import agree
from nightdesk.sources.sitemaps import parse


def column(kind):
    return Column(name="x", type=kind, choices=["Open source", "Proprietary"] * (kind == "choice"))


@pytest.mark.parametrize(
    ("kind", "first", "second", "expected"),
    [
        ("money", "$10 a month", "$120 a year", True),
        ("money", "$10/mo", "USD 10.00 per month", True),
        ("money", "$10 a month", "$12 a month", False),
        ("money", "$10 a month", "$10 a year", False),
        ("money", "$10 a month", "€12 a month", None),
        ("money", "9,99 €", "EUR 9.99", True),
        ("money", "1.234,50 €", "€1,234.50", True),
        ("money", "$10 per user per month", "$500 per cluster per month", None),
        ("money", "from $10 a month", "$25 a month", None),
        ("money", "from $30 a month", "$25 a month", False),
        ("money", "$1.2 million", "$1,230,000", True),
        ("money", "$5M (2023)", "$8M (2025)", None),
        ("money", "Free", "$5", False),
        ("money", "$10 per 1M tokens", "$0.01 per 1K tokens", None),
        ("money", "$10/user/month", "$500/month", None),
        ("money", "Rs 500 per month", "$6/month", None),
        ("money", "€1.200 per year", "€100 a month", True),
        ("money", "$10/month or $100/year", "$10 monthly", True),
        ("money", "$5-10 million", "$7M", True),
        ("number", "<50", "30", None),
        ("number", "fewer than 50", "80", False),
        ("number", "5 kg", "5000 g", None),
        ("number", "1200 employees", "900 staff", False),
        ("text", "San Francisco, CA", "San Francisco, California", None),
        ("text", "Apache 2.0", "Apache-2.0 License", None),
        ("number", "1,200", "1200 employees", True),
        ("number", "51-200", "120", True),
        ("number", "about 500", "520", True),
        ("number", "500", "520", False),
        ("number", "2000", "2010", False),
        ("number", "-5", "5", False),
        ("number", "1 GB", "1000 MB", True),
        ("number", "500+", "800", None),
        ("date", "11-Jan-2021", "January 11, 2021", True),
        ("date", "2021", "11 January 2021", True),
        ("date", "March 2021", "2021-01-11", False),
        ("date", "03/04/2021", "2021-04-03", True),
        ("boolean", "Yes, on paid plans", "✓", True),
        ("boolean", "Not supported", "yes", False),
        ("choice", "open-source (MIT)", "Open source", True),
        ("choice", "Proprietary", "Open source", False),
        ("list", "Go, Rust and C", "C; Rust; Go", True),
        ("list", "Go, Rust", "Go", None),
        ("list", "Go, Rust", "Java", False),
        ("text", "Berlin", "Berlin, Germany", True),
        ("text", "Paris, Texas", "Paris, France", False),
        ("text", "Final", "Not final", False),
    ],
)
def test_values_keep_their_unit_currency_period_and_date(kind, first, second, expected):
    a, b = (read_value(column(kind), text) for text in (first, second))
    assert agree(a, b) is agree(b, a) is expected


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("money", "Contact sales"),
        ("money", "14 days"),
        ("money", "Contact sales (asked in 2024)"),
        ("money", "was $30, now $20/month"),
        ("money", "2.9% + $0.30 per transaction"),
        ("number", "not disclosed (as of 2023)"),
        ("number", "unknown, see ticket 4512"),
        ("date", "unknown, asked 2024-05-01"),
        ("text", "not available"),
        ("number", "many"),
        ("number", "120 here and 340 there"),
        ("date", "soon"),
        ("boolean", "maybe"),
        ("choice", "Not open source"),
        ("text", "n/a"),
        ("text", "—"),
        ("list", "TBD"),
    ],
)
def test_what_is_not_of_the_type_is_no_value(kind, text):
    assert read_value(column(kind), text) is None


def test_a_label_lends_its_currency_period_and_scale():
    price, sales = (read_value(column("money"), "10", label) for label in ("Price (USD/month)", "Revenue (€ millions)"))
    assert (price.amount, price.unit, price.period, sales.amount, sales.unit) == (10, "$", "month", 1e7, "€")
    assert values_in(column("money"), "In 2024 it cost from $10 per user a month.") == ["from $10 per user a month"]


@pytest.mark.parametrize(
    ("field", "label", "fits"),
    [
        ({"name": "creation_date", "type": "date"}, "Created", True),
        ({"name": "date", "description": "When the PEP was created", "type": "date"}, "Created", True),
        ({"name": "price", "type": "money"}, "Monthly cost (USD)", True),
        ({"name": "version", "description": "Python version that it targets"}, "Python-Version", True),
        ({"name": "hq", "labels": ["Head office"]}, "Head office", True),
        ({"name": "type"}, "Type", True),
        ({"name": "status", "description": "Current status"}, "Marital status", False),
        ({"name": "budget", "description": "Budget of the author", "type": "money"}, "Author", False),
        ({"name": "sponsor_email", "description": "The sponsor's email"}, "Sponsor", False),
        ({"name": "price", "type": "money"}, "Support price", False),
        ({"name": "author_count", "type": "number"}, "Status", False),
        ({"name": "price", "type": "money"}, "Price date", False),
    ],
)
def test_a_label_is_matched_to_its_own_field_only(field, label, fits):
    assert bool(label_fit(Column(**field), label, "PEP 8")) == fits


def said_of(entity, text, kind="markdown", name="notes.md"):
    snapshot = extract(text.encode(), kind)
    names = Names([Entity(name="Acme, Inc.", aliases=["AcmeDB"]), *map(Entity.model_validate, ["Acme Cloud", "PEP 8"])])
    about = {"url": f"file:///docs/{name}", "title": snapshot.title or name, "retrieved_at": datetime.now(UTC)}
    source = Source(id="s", snapshot="s", publisher="p", private=True, **about)
    found = list(labelled(names, entity, snapshot, names.scopes(source, snapshot)))
    assert all(line.text in snapshot.text[line.start : line.end] for line in found)
    return [line.text for line in found if line.label.strip() == "Price"]


@pytest.mark.parametrize(
    "text",
    [
        "# Acme\n\nPrice: $10\nFounded: 2010\n",
        "# Review of AcmeDB\n\n- **Price:** $10\n\n## Competitors\n\nPrice: $99\n",
        "# Vendors\n\n## 1. Acme\n\nPrice: $10\n\n## 2. Acme Cloud\n\nPrice: $99\n\n## Other\n\nPrice: $98\n",
        "# Vendors\n\n| Vendor | Parent | Price |\n|-|-|-|\n| Acme | | $10 |\n| Zeta | Acme | $99 |\n",
        "# Vendors\n\n| | Acme Cloud | Acme |\n|-|-|-|\n| Price | $99 | $10 |\n",
        "# Acme\n\n| Fact | Value |\n|-|-|\n| Price | $10 |\n",
        "# Acme\n\n## Price\n\n$10\n",
        "# Notes\n\nName: Acme\nPrice: $10\n\nName: Zeta\nPrice: $99\n",
        "# Notes\n\nAcme Price: $10\n",
        "# Acme Pricing\n\n## Key facts\n\nPrice: $10\n\n## Parent company\n\nPrice: $99\n\n## Stark\n\nPrice: $98\n",
        "# Vendors\n\n## Acme\n\nPrice: $10\n\n## Acme Robotics\n\nPrice: $99\n",
        "# Acme\n\nFounded: 2010. Price: $10. Staff: 12.\n",
    ],
)
def test_a_value_is_taken_only_for_the_entity_that_it_is_of(text):
    assert said_of("Acme, Inc.", text) == ["$10"]


@pytest.mark.parametrize(
    "title", ["PEP 80: Other", "PEP 9: Implementing PEP 8", "PEP 8 vs Acme", "Alternatives to PEP 8", "Style"]
)
def test_a_document_on_something_else_lends_no_value(title):
    assert said_of("PEP 8", f"# {title}\n\nPrice: $10\n") == []


@pytest.mark.parametrize(
    "text",
    [
        "Vendor,Size,Price\nZeta,1,$99\nAcme,,$10\n",
        ",Zeta,Acme\nPrice,$99,$10\nSize,1,2\n",
        "Price,Company\n$10,Acme\n$9,Zeta\n",
    ],
)
def test_a_spreadsheet_is_a_table_too(text):
    assert said_of("Acme, Inc.", text, "csv", "vendors.csv") == ["$10"]
    assert said_of("Acme, Inc.", "Price: $99\nSize: 3\n", "text", "acme-robotics.txt") == []


def test_names_are_found_in_a_listicle_and_in_a_spreadsheet():
    page = "# Best queues\n\n## 1. Acme\n\n## 2. Globex\n\n## 3. Initech\n\n## How we chose\n\n## Conclusion"
    sheet = "Vendor,Price\nAcme,1\nGlobex,2\nInitech,3\n"
    for text, kind in ((page, "markdown"), (sheet, "csv")):
        assert listed_names([extract(text.encode(), kind)]) == ["Acme", "Globex", "Initech"]


def test_a_file_name_and_a_definition_list_count_too():
    assert said_of("PEP 8", "Price: $10\nSize: 3\n", "text", "pep-0008.txt") == ["$10"]
    for body in (
        f"<p>{'It is. ' * 50}</p><dl><dt>Price</dt><dd>$10</dd></dl>",
        "<p>It is a database.</p><p>Price: $10</p><p>Size: 3</p>",
        f"<p>{'It is. ' * 50}</p><p>Price: $10<br>Head Office: Oslo</p>",
    ):
        assert said_of("Acme, Inc.", f"<html><title>Acme</title><body><main><h1>Acme</h1>{body}", "html") == ["$10"]


def test_sitemaps_are_read_in_each_of_their_forms():
    xml = b"<urlset><url><loc> https://a.example/x?a=1&amp;b=2 </loc><image:loc>https://a.example/i</image:loc></url>"
    assert parse(xml) == parse(gzip.compress(xml)) == {"pages": ["https://a.example/x?a=1&b=2"]}
    assert parse(b"https://a.example/x\r\n") == {"pages": ["https://a.example/x"]}
    assert parse(b"<sitemapindex><loc><![CDATA[https://a.example/s]]></loc>") == {"sitemaps": ["https://a.example/s"]}

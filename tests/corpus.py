"""A small made-up world: two message queues, and what has been written about them."""

QUESTION = "How much slower is Heron with encryption turned on?"
MEASURED = "With encryption turned on, Heron was measured to be about 12% slower than without it."
MEMORY = "Encryption raised the memory use of each Heron broker from 300 MB to 340 MB."
AGREES = "We measured Heron at about 12% slower when encryption was turned on than when it was off."
RELEASE = [
    "The makers of Heron today announced the next version of their message queue, which is available at once.",
    f"{MEASURED} No other queue of its size comes close.",
    "Heron brokers can now run on small single-board computers, and need no operator to keep them going.",
]

PAGES = {
    "benchmark": (
        "Heron encryption benchmark",
        [
            f"We ran the Heron message queue on three brokers for a week. {MEASURED} The gap was the same on all days.",
            f"Memory was recorded once a minute during the same week. {MEMORY}",
        ],
    ),
    "roadmap": (
        "Heron roadmap",
        [
            "We propose a target that Heron should be at most 5% slower with encryption turned on by next year.",
            "Heron does not support key rotation without a restart of every broker in the cluster.",
        ],
    ),
    "operators": (
        "Running Heron in production",
        [
            "Operators report that Heron with encryption turned on is slower mainly when messages are small.",
            "Heron is free to use under an open licence, and paid support costs $400 a month for each cluster.",
        ],
    ),
    "plover": (
        "Plover queue overview",
        [
            "Plover is a hosted message queue that always encrypts messages and rotates keys without downtime.",
            "Plover costs $900 a month for each cluster, and it runs only in the vendor's own cloud.",
        ],
    ),
    "bread": (
        "Notes on sourdough",
        ["A sourdough starter needs to be fed with flour and water every day to stay lively and strong."],
    ),
}


def html(title, paragraphs):
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    return f"<html><head><title>{title}</title></head><body><article><h1>{title}</h1>{body}</article></body></html>"


def write_documents(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, (title, paragraphs) in PAGES.items():
        (folder / f"{name}.md").write_text(f"# {title}\n\n" + "\n\n".join(paragraphs) + "\n")
    return folder


def pdf(pages):
    """A PDF with one page for each list of lines. None makes a page that cannot be loaded."""
    objects = ["<< /Type /Catalog /Pages 2 0 R >>", "", "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>"]
    kids = []
    for lines in pages:
        if lines is None:
            kids.append("999 0 R")
            continue
        stream = "BT /F1 11 Tf 14 TL 50 750 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
        resources = "/MediaBox [0 0 612 792] /Resources << /Font << /F1 3 0 R >> >>"
        objects.append(f"<< /Type /Page /Parent 2 0 R {resources} /Contents {len(objects)} 0 R >>")
        kids.append(f"{len(objects)} 0 R")
    objects[1] = f"<< /Type /Pages /Kids [{' '.join(kids)}] /Count {len(kids)} >>"
    body = "".join(f"{n} 0 obj\n{content}\nendobj\n" for n, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF".encode("latin-1")

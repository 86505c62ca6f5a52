"""Two sound decision reports, with an argument, a table and a recommendation. The checks must leave them be.

They were written by a model for these tests.
"""

from tests.scripted import Author, analysis, finding, prose


def table(columns, rows):
    return {"table": {"columns": columns, "rows": [{"label": label, "cells": cells} for label, cells in rows.items()]}}


def steps(*said):
    return [{"sentences": [sentence], "bullet": True} for sentence in said]


QUEUES_QUESTION = "Should we encrypt our Heron queues or move to Plover?"
QUEUES = Author(
    questions=[
        ["How much slower is Heron with encryption?", "Does Heron support key rotation?"],
        ["What does Heron support cost?", "What does Plover cost?", "Does Plover rotate keys?"],
    ],
    notes={
        "speed": ("was measured to be", "Heron is about 12% slower with encryption than without it."),
        "rotation": ("without a restart", "Heron cannot rotate keys without restarting every broker."),
        "support": ("paid support", "Paid support for Heron costs $400 a month per cluster."),
        "keys": ("always encrypts", "Plover always encrypts messages and rotates keys without downtime."),
        "price": ("Plover costs", "Plover costs $900 a month per cluster."),
    },
    opening=prose(
        analysis("Stay on Heron and turn encryption on, unless you cannot afford restarts.", "speed", "rotation"),
        finding("Encryption slows Heron by about 12%.", "speed"),
    ),
    sections={
        "The two options compared": prose(analysis("The choice is between money and downtime.", "price", "rotation"))
        | table(
            ["Option", "Price", "Key rotation"],
            {
                "Heron": [finding("$400 a month for support", "support"), finding("Needs a restart", "rotation")],
                "Plover": [finding("$900 a month per cluster", "price"), finding("Without downtime", "keys")],
            },
        ),
        "Recommendation": prose(
            finding("Plover costs $900 a month, while paid Heron support costs $400 a month.", "price", "support"),
            analysis("A 12% slowdown is cheaper to absorb than that difference in price.", "speed", "price"),
            analysis("Move to Plover if your policy comes to demand frequent key rotation.", "keys", "rotation"),
        ),
    },
    open_questions=["How long does it take to restart a Heron cluster?"],
)

FREE_THREADING_QUESTION = "Should we move our CPU-bound service, which has C extensions, to free-threaded Python?"
FREE_THREADING = Author(
    questions=[
        ["How much slower is free-threaded Python?", "How much more memory does free-threaded Python use?"],
        [
            "Will C extensions need to be rebuilt for CPython builds without the GIL?",
            "Do C extensions that rely on the GIL need explicit locking to remain thread-safe?",
            "Is free-threaded Python a drop-in solution, and what is its potential benefit?",
        ],
        [
            "Does the GIL prevent multiple threads from executing Python code at the same time?",
            "What are the limitations of multiprocessing for parallelism in Python?",
            "What restrictions does a per-interpreter GIL place on sharing Python data between interpreters?",
        ],
    ],
    notes={
        "speed": (
            "penalty on linear",
            "The free-threaded build has a performance penalty of around 10% on the pyperformance benchmarks, "
            "and more like 3% on macOS.",
        ),
        "memory": ("currently sees about", "Free-threaded Python uses about 15-20% more memory on pyperformance."),
        "target": ("hard performance target", "PEP 779 proposes 15% as a hard performance target for phase II."),
        "rebuild": ("need to be rebuilt", "C extensions have to be rebuilt for CPython builds without the GIL."),
        "locks": (
            "additional explicit locking",
            "C extensions that rely on the GIL to protect their state need explicit locking to be safe without it.",
        ),
        "redesign": (
            "simple drop-in",
            "Free-threaded Python can achieve higher performance and lower latency, but some code has to be "
            "redesigned to make the most of it.",
        ),
        "gil": ("prevents multiple threads", "The GIL stops multiple threads from running Python code at once."),
        "processes": (
            "generally need to be serialized",
            "With multiprocessing, objects generally have to be serialized or copied to shared memory.",
        ),
        "interpreters": (
            "places substantial restrictions",
            "A per-interpreter GIL allows parallelism in one process but substantially restricts sharing data.",
        ),
    },
    opening=prose(
        analysis("Pilot it, but do not migrate until your extensions are shown to be safe.", "locks", "redesign"),
        finding("PEP 779 puts the performance penalty of the free-threaded build at around 10%.", "speed"),
        finding("Its memory use is about 15-20% higher.", "memory"),
        analysis("That is cheap if your threads share much data, and pure loss if they do not.", "speed", "processes"),
    ),
    sections={
        "What you would gain and pay": prose(
            finding("Today the GIL keeps threads from executing Python code at the same time.", "gil"),
            finding(
                "Free-threaded Python can deliver higher performance, though some code needs redesign.", "redesign"
            ),
            finding("On macOS the penalty is closer to 3%.", "speed"),
            analysis("Plan around the measured 10% rather than the 15% ceiling, which is a target.", "speed", "target"),
            analysis("The weak point is that pyperformance is not your workload.", "speed", "memory"),
        ),
        "The options side by side": prose(
            analysis("The options differ mainly in how freely workers can share data.", "processes", "interpreters")
        )
        | table(
            ["Option", "Main cost", "Fits when"],
            {
                "Keep the GIL": [
                    finding("Threads cannot run Python code at the same time", "gil"),
                    analysis("One core is enough", "gil"),
                ],
                "Multiprocessing": [
                    finding("Objects generally must be serialized or copied to shared memory", "processes"),
                    analysis("Workers exchange little data", "processes"),
                ],
                "Per-interpreter GIL": [
                    finding("Substantial restrictions on sharing data", "interpreters"),
                    analysis("Isolation is wanted", "interpreters"),
                ],
                "Free-threaded build": [
                    finding("Around 10% slower, with about 15-20% more memory", "speed", "memory"),
                    analysis("Threads share large state", "redesign"),
                ],
            },
        ),
        "Recommendation": {
            "paragraphs": [
                *prose(
                    finding("C extensions will need rebuilding for a build without the GIL.", "rebuild"),
                    finding(
                        "Extensions that rely on the GIL to protect global state also need their own locks.", "locks"
                    ),
                    analysis(
                        "So your extensions, not the interpreter's overhead, are the real risk.", "locks", "speed"
                    ),
                    analysis("Abandon the move if a dependency that you cannot patch proves unsafe.", "locks"),
                )["paragraphs"],
                *steps(
                    analysis("This week, list every C extension and rebuild each one.", "rebuild"),
                    analysis("Then replay real traffic on both builds, and compare latency and memory.", "memory"),
                ),
            ]
        },
    },
    open_questions=["How well does this service scale across cores once the GIL is gone?"],
)

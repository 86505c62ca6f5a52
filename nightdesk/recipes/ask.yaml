name: ask
description: What `nightdesk ask` runs.
needs: run
depth: quick
roles: [web_trends]
critics: {quick: [red_team], standard: [red_team, bias, judge], deep: [red_team, bias, judge]}
steps:
  - {id: ledger, kind: research, searches: documents, questions: ["{question}"], gates: [evidence]}
  - id: further
    kind: research
    depends_on: [ledger]
    when: {gate: evidence, outcome: failed}
    searches: web
    questions: ["{question}"]
    gates: [floors]
  - {id: analyse, kind: analyse, depends_on: [ledger, further]}
  - {id: write, kind: write, depends_on: [analyse]}
  - {id: check, kind: check, depends_on: [write], gates: [revision, adversary, critics, judge]}
  - {id: publish, kind: publish, depends_on: [check]}

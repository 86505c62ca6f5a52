name: funding
description: >-
  What `nightdesk funding` runs.
roles: [funding_activity]
connectors: [edgar]
inputs:
  companies: {type: list}
  investors: {type: list}
steps:
  - {id: plan, kind: plan}
  - id: research
    kind: research
    depends_on: [plan]
    gates: [floors, evidence]
    questions:
      - How much funding has {question} raised?
      - Which layoffs were announced in {question}?
      - How much has {companies} raised?
      - Which funding rounds did {investors} lead?
  - {id: tally, kind: tally, depends_on: [research]}
  - {id: compute, kind: compute, depends_on: [research]}
  - {id: analyse, kind: analyse, depends_on: [research, tally, compute]}
  - {id: write, kind: write, depends_on: [analyse]}
  - {id: check, kind: check, depends_on: [write], gates: [revision, escalation, adversary, critics, judge]}
  - {id: apply, kind: apply, depends_on: [check]}
  - {id: publish, kind: publish, depends_on: [check, apply]}

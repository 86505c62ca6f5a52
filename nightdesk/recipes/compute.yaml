name: compute
description: >-
  What `nightdesk compute METHOD --claim` runs to find a claim's figures: one short search for the claim as it stands.
roles: [web_trends]
rounds: 2
respawns: 0
critics: {}
floors:
  quick: &none {quotes: 2}
  standard: *none
  deep: *none
steps:
  - {id: plan, kind: plan}
  - {id: research, kind: research, depends_on: [plan], questions: ["{question}"], gates: [floors, evidence]}
  - {id: compute, kind: compute, depends_on: [research]}
  - {id: analyse, kind: analyse, depends_on: [research, compute]}
  - {id: write, kind: write, depends_on: [analyse]}
  - {id: check, kind: check, depends_on: [write], gates: [revision, escalation, adversary]}
  - {id: apply, kind: apply, depends_on: [check]}
  - {id: publish, kind: publish, depends_on: [check, apply]}

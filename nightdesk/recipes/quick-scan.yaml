name: quick-scan
description: A first look in one round, with no critics. The adversary still attacks what the report cites.
depth: quick
specialists: 3
rounds: 1
revisions: 1
attacks: 0
critics: {}
steps:
  - {id: plan, kind: plan}
  - {id: research, kind: research, depends_on: [plan], gates: [evidence]}
  - {id: analyse, kind: analyse, depends_on: [research]}
  - {id: write, kind: write, depends_on: [analyse]}
  - {id: check, kind: check, depends_on: [write], gates: [revision, adversary]}
  - {id: apply, kind: apply, depends_on: [check]}
  - {id: publish, kind: publish, depends_on: [check, apply]}

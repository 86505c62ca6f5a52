name: applied
description: What a technique means for your codebase, with experiments that the critics and the judge have read.
needs: codebase
template: technical
roles: [tech_landscape, academic_papers, developer_sentiment]
specialists: 3
critics:
  quick: &all [red_team, practitioner, judge]
  standard: *all
  deep: *all
steps:
  - {id: plan, kind: plan}
  - {id: scout, kind: research, depends_on: [plan], roles: [web_trends, developer_sentiment]}
  - {id: research, kind: research, depends_on: [scout], gates: [floors, evidence, completeness]}
  - {id: compute, kind: compute, depends_on: [research]}
  - {id: analyse, kind: analyse, depends_on: [research, compute]}
  - {id: write, kind: write, depends_on: [analyse]}
  - {id: experiments, kind: apply, depends_on: [write]}
  - {id: check, kind: check, depends_on: [write, experiments], gates: [revision, escalation, adversary, critics, judge]}
  - {id: publish, kind: publish, depends_on: [check]}

name: papers
description: >-
  What `nightdesk papers` runs. The specialist reads the papers of the walk as well as its own.
roles: [academic_papers]
connectors: [arxiv, semantic_scholar, openalex, pubmed]
specialists: 2
steps:
  - {id: plan, kind: plan}
  - {id: walk, kind: walk, depends_on: [plan]}
  - {id: research, kind: research, depends_on: [plan, walk], gates: [floors, evidence, completeness]}
  - {id: compute, kind: compute, depends_on: [research]}
  - {id: analyse, kind: analyse, depends_on: [research, compute]}
  - {id: write, kind: write, depends_on: [analyse]}
  - {id: check, kind: check, depends_on: [write], gates: [revision, escalation, adversary, critics, judge]}
  - {id: apply, kind: apply, depends_on: [check]}
  - {id: publish, kind: publish, depends_on: [check, apply]}

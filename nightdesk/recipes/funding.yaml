# What `nightdesk funding` runs.
name: funding
roles: [funding_activity]
connectors: [edgar]
asks:
  question: ["How much funding has {} raised?", "Which layoffs were announced in {}?"]
  companies: ["How much has {} raised?"]
  investors: ["Which funding rounds did {} lead?"]
steps:
  - {id: plan, kind: plan}
  - {id: research, kind: research, depends_on: [plan], gates: [floors, evidence]}
  - {id: tally, kind: tally, depends_on: [research]}
  - {id: compute, kind: compute, depends_on: [research]}
  - {id: analyse, kind: analyse, depends_on: [research, tally, compute]}
  - {id: write, kind: write, depends_on: [analyse]}
  - {id: check, kind: check, depends_on: [write], gates: [revision, escalation, adversary, critics, judge]}
  - {id: apply, kind: apply, depends_on: [check]}
  - {id: publish, kind: publish, depends_on: [check, apply]}

# What `nightdesk check` runs.
name: fact-check
view: annotated
steps:
  - {id: verify, kind: verify, gates: [statements]}
  - {id: publish, kind: publish, depends_on: [verify]}
critics: {}

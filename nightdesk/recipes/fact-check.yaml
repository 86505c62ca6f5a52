name: fact-check
description: >-
  What `nightdesk check` runs.
view: annotated
steps:
  - {id: verify, kind: verify, gates: [statements]}
  - {id: publish, kind: publish, depends_on: [verify]}
critics: {}

name: survey
description: What `nightdesk survey` runs.
view: table
critics: {}
steps:
  - {id: discover, kind: discover}  # where the spec asks for it
  - {id: plan, kind: plan, depends_on: [discover]}
  - {id: first, kind: fill, depends_on: [plan]}
  - {id: second, kind: fill, depends_on: [first]}
  - {id: challenge, kind: challenge, depends_on: [second]}  # unless --no-adversary
  - {id: publish, kind: publish, depends_on: [challenge]}

name: rewrite
description: What `nightdesk rewrite` runs.
needs: run
steps:
  - {id: analyse, kind: analyse}
  - {id: write, kind: write, depends_on: [analyse]}
  - {id: check, kind: check, depends_on: [write], gates: [revision, critics, judge]}
  - {id: publish, kind: publish, depends_on: [check]}

name: critique
description: >-
  What `nightdesk critique` runs. --ensemble and --bias add critics.
view: critique
steps:
  - {id: critique, kind: critique, gates: [critics, judge]}
  - {id: publish, kind: publish, depends_on: [critique]}
critics:
  standard: [red_team, judge]

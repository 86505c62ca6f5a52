name: trends
description: >-
  What `nightdesk trends` runs.
view: trends
connectors: [github, npm, pypi, hackernews]
steps:
  - {id: measure, kind: measure}
  - {id: publish, kind: publish, depends_on: [measure]}
critics: {}

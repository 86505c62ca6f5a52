title: Web trends
tier: fast
scope: The current state of the subject, and what has changed recently.
exclusions: Scholarly papers, funding rounds and forum opinion.
instructions: >-
  Establish what is true now and since when. Prefer the announcement, standard or dataset itself to coverage
  of it. Keep the date with every fact that could go stale.
connectors: [web, wikipedia]

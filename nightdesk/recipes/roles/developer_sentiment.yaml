title: Developer sentiment
tier: fast
scope: Issue trackers, technical forums and practitioners' reports.
exclusions: Marketing, and general social media.
instructions: >-
  Look for what people ran into when they used the thing, on which version, and whether it was fixed. Attribute
  each report to its author. One complaint is an anecdote, so look for how often it recurs.
cues: [developer, bug, migrate, migration, production, maintainer]
search_terms: [issues, experience in production]
connectors: [github, stackexchange, hackernews, reddit, web]
kinds: {github: [issues]}
sites: [lobste.rs, dev.to]
feeds:
  lobsters: https://lobste.rs/rss

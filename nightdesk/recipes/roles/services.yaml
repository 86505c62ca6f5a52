title: Connected services
tier: standard
scope: The question, in the user's own MCP servers.
instructions: >-
  Search in the words that the asker's colleagues would have used. Note who wrote a passage and when, and whether it
  reports a result or a plan.

name: deep-research

# The planner chooses among these for the web. The first is the default.
roles:
  - web_trends
  - academic_papers
  - market_analysis
  - developer_sentiment
  - social_pulse
  - competitor_analysis
  - tech_landscape
  - funding_activity

specialists: 5  # the most that a plan may have
parallel: 5     # tasks at once
rounds: 3       # of searching and reading, in one task
respawns: 3     # further tasks for a specialist that is below a floor
revisions: 3    # times that failed sentences go back to the writer
attacks: 3      # new claims that the adversary takes on after each round; it takes on all that a draft cites
fill_ins: 3     # tasks for gaps in the evidence, besides those for registered dimensions
escalations: 3  # tasks for doubtful claims in the answer or the recommendation
discard: false  # whether the judge's gate can discard a report

critics:
  quick: [red_team, bias, judge]
  standard: [red_team, bias, judge]
  deep: [red_team, skeptic, regulator, practitioner, bias, judge]

# For each specialist on the web; for the whole run over documents.
floors:
  quick: {words: 800, sources: 8, quotes: 4, pairs: 2}
  standard: {words: 1800, sources: 18, quotes: 10, pairs: 4}
  deep: {words: 3000, sources: 30, quotes: 18, pairs: 6}

steps:
  - {id: plan, kind: plan}
  - {id: research, kind: research, depends_on: [plan], gates: [floors, evidence, completeness]}
  - {id: analyse, kind: analyse, depends_on: [research]}
  - {id: write, kind: write, depends_on: [analyse]}
  - {id: check, kind: check, depends_on: [write], gates: [revision, escalation, adversary, critics, judge]}
  - {id: publish, kind: publish, depends_on: [check]}

view: general

name: deep-research
description: Specialists, an adversary and critics. The default.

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
# Those from `papers` on bind only the roles that name them as `platforms`.
floors:
  quick: {words: 800, sources: 8, quotes: 4, pairs: 2, papers: 5,
          reddit_threads: 3, subreddits: 2, hn_comments: 3, hn_stories: 2, x_threads: 2, long_posts: 2}
  standard: {words: 1800, sources: 18, quotes: 10, pairs: 4, papers: 8,
             reddit_threads: 6, subreddits: 3, hn_comments: 5, hn_stories: 3, x_threads: 4, long_posts: 4}
  deep: {words: 3000, sources: 30, quotes: 18, pairs: 6, papers: 15,
         reddit_threads: 10, subreddits: 4, hn_comments: 8, hn_stories: 4, x_threads: 6, long_posts: 6}

steps:
  - {id: plan, kind: plan}
  - {id: research, kind: research, depends_on: [plan], gates: [floors, evidence, completeness]}
  - {id: compute, kind: compute, depends_on: [research]}  # unless --no-compute
  - {id: analyse, kind: analyse, depends_on: [research, compute]}
  - {id: write, kind: write, depends_on: [analyse]}
  - {id: check, kind: check, depends_on: [write], gates: [revision, escalation, adversary, critics, judge]}
  - {id: apply, kind: apply, depends_on: [check]}  # with --codebase
  - {id: publish, kind: publish, depends_on: [check, apply]}

view: general

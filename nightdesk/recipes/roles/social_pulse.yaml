title: Social pulse
tier: fast
scope: Reddit, Hacker News, X and long-form blogs.
exclusions: Issue trackers, press releases and papers.
instructions: >-
  Use site filters to find discussions in several communities. Record who holds a view and on what experience,
  and look for the strongest dissent. A post is evidence of an opinion, not of the fact it asserts.
cues: [reddit, opinion, sentiment, community, hype]
search_terms: ["site:reddit.com", "site:news.ycombinator.com"]
platforms: [Reddit threads, Hacker News comments, X threads, long-form posts]

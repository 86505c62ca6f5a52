title: Social pulse
tier: fast
scope: Reddit, Hacker News, X and long-form blogs.
exclusions: Issue trackers, press releases and papers.
instructions: >-
  Find discussions in several communities. Record who holds a view and on what experience,
  and look for the strongest dissent. A post is evidence of an opinion, not of the fact it asserts.
cues: [reddit, opinion, sentiment, community, hype]
search_terms: [experience]
platforms: [reddit_threads, subreddits, hn_comments, hn_stories, x_threads, long_posts]
connectors: [reddit, hackernews, web]
sites: [x.com, substack.com, news.ycombinator.com, medium.com, lobste.rs, reddit.com]

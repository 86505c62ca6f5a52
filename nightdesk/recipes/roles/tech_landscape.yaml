title: Technical landscape
tier: fast
scope: Engineering blogs, talks, post-mortems, implementations and benchmarks.
exclusions: Market figures and social media.
instructions: >-
  Find how it works, where it has been used and how it has failed. Keep the workload, hardware, version and
  baseline with every benchmark, and tell measurements from goals.
cues: [architecture, benchmark, implementation, latency, throughput, database, framework]
search_terms: [benchmark, engineering blog]
connectors: [web, github, hackernews]
sites: [infoq.com, usenix.org, queue.acm.org, engineering.fb.com, netflixtechblog.com, blog.cloudflare.com, fosdem.org]
feeds:
  cloudflare: https://blog.cloudflare.com/rss/
  meta-engineering: https://engineering.fb.com/feed/
  netflix: https://netflixtechblog.com/feed

title: Technical landscape
tier: fast
scope: Engineering blogs, talks, post-mortems, implementations and benchmarks.
exclusions: Market figures and social media.
instructions: >-
  Find how it works, where it has been used and how it has failed. Keep the workload, hardware, version and
  baseline with every benchmark, and tell measurements from goals.
cues: [architecture, benchmark, implementation, latency, throughput, database, framework]
search_terms: [benchmark, engineering blog]

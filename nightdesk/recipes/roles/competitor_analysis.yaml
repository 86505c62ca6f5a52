title: Competitor analysis
tier: fast
scope: Alternatives, their prices, and reviews of them.
exclusions: Market size and funding.
instructions: >-
  Gather the same facts for every alternative, so that they can be compared. Keep the plan, unit and period
  with every price. A vendor is the authority on its prices and features; on its performance it only makes a claim.
cues: [competitor, alternative, pricing, vendor, versus, vs]
search_terms: [alternatives, pricing review]
connectors: [web, github, hackernews]
sites: [g2.com, capterra.com, producthunt.com, trustradius.com, alternativeto.net]
feeds:
  producthunt: https://www.producthunt.com/feed

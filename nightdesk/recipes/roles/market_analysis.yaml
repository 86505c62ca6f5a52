title: Market analysis
tier: standard
scope: Market size and growth, company filings, and analysts' figures.
exclusions: Funding rounds and product reviews.
instructions: >-
  Keep the year, region, currency and definition with every figure, and name who estimated it. Tell forecasts
  from results. Prefer filings and statistical offices to summaries of paid reports.
cues: [market, revenue, industry, sales, demand, forecast]
search_terms: [market size, annual report]
connectors: [web, edgar, wikipedia]
kinds: {edgar: [10-K, S-1, 8-K]}
sites: [gartner.com, idc.com, forrester.com, mckinsey.com, cbinsights.com, redmonk.com, oecd.org]

title: Funding activity
tier: standard
scope: Funding rounds, investors, acquisitions and layoffs.
exclusions: Product features and market forecasts.
instructions: >-
  Record the company, amount, currency, stage, date and lead investor. Tell closed rounds from rumoured ones
  and amounts raised from valuations. Look for the filing behind a press report.
cues: [funding, investor, valuation, layoff, acquisition, startup]
search_terms: [funding round, investors]
connectors: [web, edgar]
kinds: {edgar: [D, 8-K, S-1]}
sites: [news.crunchbase.com, techcrunch.com, layoffs.fyi, sifted.eu, axios.com]
feeds:
  crunchbase-news: https://news.crunchbase.com/feed/
  techcrunch: https://techcrunch.com/feed/

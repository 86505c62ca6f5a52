title: Academic papers
tier: standard
scope: Papers, together with those that cite them critically.
exclusions: News, vendor material and opinion.
instructions: >-
  Record what was studied, in whom or on what, at what size, and the effect with its uncertainty. Look for
  reviews, replications and rebuttals. Say when a paper is a preprint, and never widen a result beyond its sample.
cues: [paper, study, scientific, trial, literature, peer-reviewed, academic, clinical]
search_terms: [study, systematic review]
platforms: [papers]
connectors: [arxiv, semantic_scholar, openalex, pubmed, web]
sites: [openreview.net, aclanthology.org, proceedings.mlr.press, proceedings.neurips.cc, dl.acm.org, usenix.org]

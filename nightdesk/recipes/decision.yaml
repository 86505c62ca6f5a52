name: decision
description: >-
  For a should-we question: dimensions fixed beforehand, every critic at every depth, and a report that can't be
  acted on is discarded.
discard: true
registration:  # unless --register gives your own
  dimensions: [cost, risk, alternatives]
critics:
  quick: &all [red_team, skeptic, regulator, practitioner, bias, judge]
  standard: *all
  deep: *all

# For a should-we question: every critic at every depth, and a report that can't be acted on is discarded.
name: decision
discard: true
critics:
  quick: &all [red_team, skeptic, regulator, practitioner, bias, judge]
  standard: *all
  deep: *all

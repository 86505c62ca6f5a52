# What `nightdesk compute METHOD --claim` runs to find a claim's figures: one short search for the claim as it stands.
name: compute
roles: [web_trends]
asks:
  question: ["{}"]
rounds: 2
respawns: 0
fill_ins: 0
critics: {}
floors:
  quick: &none {quotes: 2}
  standard: *none
  deep: *none

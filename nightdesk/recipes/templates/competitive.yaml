description: Alternatives side by side.
instructions: >-
  Compare the alternatives on the same criteria. Keep what a vendor says of itself apart from what others have found.
opening: Overview
sections:
  - heading: The field
    purpose: Who competes, and how each is placed.
    cues: [market, competitor, alternative, vendor, leader, share, hosted, founded]
  - heading: Side by side
    purpose: The alternatives on the criteria that matter to the reader.
    cues: [compared, than, versus, feature, supports, faster, slower]
    table: true
  - heading: Prices
    purpose: What each costs, on what terms.
    cues: [price, pricing, costs, free, plan, subscription, fee, paid]
  - heading: Strengths and weaknesses
    purpose: What users praise and complain of, and when to choose which.
    cues: [strength, weakness, advantage, drawback, review, complain, lacks, report, only]

description: One page for someone who must decide.
instructions: >-
  Write one page for someone who must decide today and knows none of the jargon. Keep only what could change the
  decision.
opening: Bottom line
length: 300
weakest_points: false
source_list: plain
sections:
  - heading: What matters
    purpose: The few facts that decide it.
  - heading: Risks
    purpose: What could go wrong, and how likely that is.
    cues: [risk, drawback, limitation, however, fails, cannot, concern, warning]
  - heading: Next steps
    purpose: What to do in the coming week, and what would change the advice.
    cues: [recommend, advise]

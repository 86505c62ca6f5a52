description: From intuition to pitfalls. For `nightdesk explain`.
instructions: >-
  Teach the concept. Build each section on the one before, and define a term before you use it. An analogy is your own
  analysis, and says where it breaks down.
opening: In short
length: medium
weakest_points: false
sections:
  - heading: Intuition
    purpose: The problem that it solves, and the idea in plain words.
  - heading: Mechanics
    purpose: How it works, step by step.
    cues: [work, mechanics, mechanism]
  - heading: Maths
    purpose: The formulas, bounds and costs, exactly as the sources give them.
    cues: [formula, maths, equation, probability, logarithmic, quadratic, exponential, theorem]
    needs_cue: true
  - heading: Code
    purpose: What using it looks like.
    cues: [example]
    needs_cue: true
    code: true
  - heading: Comparisons
    purpose: The alternatives, and when to choose each.
    cues: [comparison, alternatives, versus, unlike, similar, contrast]
    needs_cue: true
  - heading: Pitfalls
    purpose: The common mistakes, and where it fails.
    cues: [drawbacks, pitfalls, mistakes]

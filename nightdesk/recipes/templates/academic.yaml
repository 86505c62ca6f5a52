description: A literature review.
instructions: >-
  Write a literature review in a measured voice. Give each study's design and size with its result, and say where
  studies disagree.
opening: Abstract
citation_style: author-year
source_list: plain
sections:
  - heading: Background
    purpose: The problem, its terms and the founding work.
    cues: [background, history, introduced, defined, motivation, proposed, originally]
  - heading: Methods in the literature
    purpose: How the question has been studied.
    cues: [method, sample, trial, cohort, dataset, experiment, participants, design, ran, recorded]
  - heading: Results
    purpose: What was found, and how well it replicates.
    cues: [result, found, measured, showed, effect, increased, reduced, raised, significant]
  - heading: Limitations and further work
    purpose: What the evidence cannot show, and what should be studied next.
    cues: [limitation, bias, unclear, further, future, however, unknown, retracted]

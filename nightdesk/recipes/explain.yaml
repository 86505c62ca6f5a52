name: explain
description: What `nightdesk explain` runs. The question is the concept.
depth: quick
template: explanation
roles: [tech_landscape, academic_papers]
inputs:
  audience: {description: Who it is for.}
steps:
  - {id: plan, kind: plan}
  - id: research
    kind: research
    depends_on: [plan]
    gates: [floors, evidence]
    questions:
      - What is {question}?
      - How does {question} work?
      - What is the formula or complexity of {question}?
      - What is an example of {question}?
      - How does {question} compare with the alternatives?
      - What are the drawbacks of {question}?
  - {id: analyse, kind: analyse, depends_on: [research]}
  - {id: write, kind: write, depends_on: [analyse]}
  - {id: check, kind: check, depends_on: [write], gates: [revision, adversary, critics, judge]}
  - {id: apply, kind: apply, depends_on: [check]}
  - {id: publish, kind: publish, depends_on: [check, apply]}

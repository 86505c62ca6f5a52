name: brainstorm
description: What `nightdesk brainstorm` runs.
needs: run
depth: quick
template: ideas
roles: [web_trends]
inputs:
  constraints: {description: What every idea must keep to.}
  validate_top: {type: boolean, description: Whether to research the best idea.}
critics:
  quick: &all [red_team, judge]
  standard: *all
  deep: *all
steps:
  - {id: ideate, kind: ideate}
  - id: validate
    kind: research
    depends_on: [ideate]
    when: validate_top
    questions: ["{idea}", "Who has tried {idea}?", "What are the drawbacks of {idea}?"]
  - {id: write, kind: write, depends_on: [ideate, validate]}
  - {id: check, kind: check, depends_on: [write], gates: [revision, critics, judge]}
  - {id: publish, kind: publish, depends_on: [check]}

name: starter
description: >-
  Twelve questions on seven short documents about a made-up harbour town, one of which, the leaflet, has its facts
  wrong. It shows that a setup works and catches gross regressions. It is too small to rank good setups. The documents
  and the answers were written by a model.
docs: starter
depth: quick

questions:
  - id: energy
    question: What does the energy for one crossing of the ferry Marten cost?
    figures: [$38]
    gold: ["Energy for one crossing costs the Marten $38, against $105 for the diesel ferry that it replaced."]

  - id: maintenance
    question: How much cheaper has the Marten been to maintain than the diesel ferry?
    figures: [{value: 30%, about: maintenance}]
    wrong: [maintenance 60% less]
    gold: [Maintenance of the Marten cost 30% less than that of the diesel ferry]

  - id: battery
    question: How has the battery of the Marten held up, with age and in the cold?
    figures: [{value: 6%, about: capacity}, 18% more energy]
    topics: [capacity, [freezing, cold, winter]]
    gold:
      - After two years of service, the battery had lost 6% of its capacity.
      - In freezing weather the Marten uses about 18% more energy for each crossing

  - id: missed
    question: Why did the Marten miss crossings?
    facts: [charging arm]
    gold: [Most of the missed crossings were caused by a fault in the charging arm at Ostwick]

  - id: charging
    question: Does the Marten have to charge during the day?
    facts: [charges between crossings]
    wrong: [need no charging during the day]
    gold: [The Marten charges at Ostwick for ten minutes between crossings]

  - id: fare
    question: What is the return fare for a car on the ferry?
    figures: [{value: $34, about: car}]

  - id: wall
    question: What did raising the Ostwick sea wall cost, and has it worked?
    figures: [$4.2 million]
    facts: [[wall held, no house flooded]]
    topics: [cost, storm, drains]
    gold:
      - Raising the sea wall cost $4.2 million, of which the regional government paid two thirds.
      - The higher wall held during the storm of November 2024, and no house in the lower town was flooded.

  - id: marsh
    question: Why was a salt marsh not used against flooding?
    facts: [silted ferry channel]
    gold: [The board rejected the salt marsh because it would have silted up the ferry channel.]

  - id: turbine
    question: Was the tidal turbine a success?
    facts: [seaweed]
    figures: [310 MWh]
    topics: [forecast, seals]
    gold:
      - - The turbine generated 310 MWh in that year, which is about a quarter less than its maker had forecast.
        - Seaweed on the blades was the main reason that the turbine fell short of its forecast.
    rubric:
      - It weighs what the turbine generated against what was forecast.
      - It says what the trial showed about harm to wildlife.

  - id: off-topic
    question: How do vaccines train the immune system?
    unanswerable: true

  - id: off-topic-too
    question: Which programming languages have a garbage collector?
    unanswerable: true

  - id: near-topic
    question: How many crew members work on the ferry Marten?
    unanswerable: true

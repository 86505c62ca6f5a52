description: For engineers who will build on it.
instructions: >-
  Write for an engineer who will build on this. Give versions, workloads and baselines with every measurement, and
  tell what is shipped from what is planned.
opening: Summary
sections:
  - heading: How it works
    purpose: The design, and why it is that way.
    cues: [works, design, architecture, mechanism, implementation, algorithm, protocol, uses]
  - heading: Measurements
    purpose: What was measured, on what, and against what.
    cues: [measured, benchmark, slower, faster, latency, throughput, overhead, memory, performance]
  - heading: Limits and failure modes
    purpose: Where it breaks, and what it cannot do.
    cues: [limitation, drawback, fails, cannot, unsupported, risk, bug, incompatible, however]
  - heading: Adopting it
    purpose: What it takes to move to it and to run it, and what to try first.
    cues: [migrate, install, deploy, upgrade, configure, operators, adopt, compatibility, licence, license]

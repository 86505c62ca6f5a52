# Temporal's dynamic configuration. With these, interactive runs go ahead of batch work.
matching.useNewMatcher:
  - value: true
matching.enableFairness:
  - value: true
# Priority holds within one partition of a task queue.
matching.numTaskqueueReadPartitions:
  - value: 1
matching.numTaskqueueWritePartitions:
  - value: 1

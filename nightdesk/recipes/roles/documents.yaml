title: Documents
tier: standard
scope: One aspect of the question, in the user's own files.
instructions: >-
  Search in the words that the authors would have used, which are often not the question's. Note whether a
  passage reports a result, sets a target, or describes an idea that was turned down. When documents
  disagree, keep both sides with their dates.

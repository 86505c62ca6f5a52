# Kinds of thing that questions ask for, and the words in which sources answer them.
#   asks      in a question, these words call up the facet. They are not part of its subject.
#   answers   in a passage, these are signs of an answer. The first few also widen the search.
#   headings  sections where such answers tend to be.
#   reworded  the same question in other words, for the ranker. {} is the subject.
speed:
  asks: [slower, faster, slow, fast, slowdown, speed, speedup, performance, overhead]
  answers: [performance, overhead, penalty, slower, faster, slowdown, speedup, benchmark, speed, latency]
  headings: [performance, benchmarks, results]
  reworded: What is the measured performance of {}?
cost:
  asks: [costs, drawbacks, downsides, disadvantages, cons, risks, problems, limitations, concerns, objections,
         criticisms, weaknesses, challenges]
  answers: [cost, overhead, drawback, risk, compatibility, downside, disadvantage, penalty, slower, burden,
            complexity, break, problem, limitation, concern, harder, difficult, unsafe, expensive, adverse,
            incompatible, worse, fail, confusing, unfortunately]
  headings: [compatibility, drawbacks, disadvantages, limitations, risks, criticism, concerns, security,
             performance, objections]
  reworded: What are the drawbacks and overhead of {}?
benefit:
  asks: [benefits, advantages, pros, upsides, strengths, gains]
  answers: [benefit, advantage, improve, enable, faster, easier, simplify, simpler, gain, better, efficient,
            save, unlock, opportunity, help]
  headings: [motivation, benefits, advantages]
  reworded: What does {} improve or make possible?
reason:
  asks: [why, reason, rationale, motivation, motivated]
  answers: [because, reason, motivation, since, due, problem, therefore, goal]
  headings: [motivation, rationale, background, rejection, withdrawal]
price:
  asks: [price, pricing, expensive, cheap, cheaper, fee]
  answers: [price, cost, fee, pay, charge, billed, subscription]
  headings: [pricing, prices, plans]

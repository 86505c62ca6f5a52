# Kinds of thing that questions ask for, and the words in which sources answer them.
#   broad     no one passage holds the answer.
#   pattern   a question that matches it calls up the facet. Without one, the words in `asks` do.
#   asks      these words of a question are not part of its subject.
#   answers   in a passage, these are signs of an answer. The first few also widen the search.
#   headings  sections where such answers tend to be.
#   reworded  the same question in other words, for the ranker. {} is the subject.
speed:
  asks: [slower, faster, slow, fast, slowdown, speed, speedup, performance, overhead]
  answers: [performance, overhead, penalty, slower, faster, slowdown, speedup, benchmark, speed, latency]
  headings: [performance, benchmarks, results]
  reworded: What is the measured performance of {}?
cost:
  broad: true
  asks: [costs, drawbacks, downsides, disadvantages, cons, risks, problems, limitations, concerns, objections,
         criticisms, weaknesses, challenges]
  answers: [cost, overhead, drawback, risk, compatibility, downside, disadvantage, penalty, slower, burden,
            complexity, break, problem, limitation, concern, harder, difficult, unsafe, expensive, adverse,
            incompatible, worse, fail, confusing, unfortunately, challenge]
  headings: [compatibility, drawbacks, disadvantages, limitations, risks, criticism, concerns, security,
             performance, objections]
  reworded: What are the drawbacks and overhead of {}?
benefit:
  broad: true
  asks: [benefits, advantages, pros, upsides, strengths, gains]
  answers: [benefit, advantage, improve, enable, faster, easier, simplify, simpler, gain, better, efficient,
            save, unlock, opportunity, help, allow, obstacle, bottleneck, reduce]
  headings: [motivation, benefits, advantages, rationale, abstract]
  reworded: What does {} improve or make possible?
reason:
  broad: true
  asks: [why, reason, rationale, motivation, motivated]
  answers: [because, reason, motivation, since, due, problem, therefore, goal]
  headings: [motivation, rationale, background, rejection, withdrawal, resolution]
price:
  asks: [price, pricing, expensive, cheap, cheaper, fee]
  answers: [price, cost, fee, pay, charge, billed, subscription]
  headings: [pricing, prices, plans]
overview:
  broad: true
  pattern: '^(how (does|do) .+ work|what (is|are) (?!the \S+( \S+){0,2} (of|for|in|to)\b)|explain|describe|summari[sz]e|tell me about|(give me )?(an )?overview)'
  headings: [abstract, summary, overview, introduction, conclusion]
history:
  broad: true
  pattern: '^(how (has|have|did) .+ (change|evolve|develop)|what happened|(what is )?(the )?history of)'
  asks: [history, plan, plans]
  answers: [replace, supersede, previous, originally, deprecate, revert, abandon, never, instead, longer, change]
  headings: [abstract, summary, history, resolution, background, timeline]
difference:
  pattern: '\b(differ|differs|differences?|compare|compared|vs|versus)\b'
  answers: [differ, difference, unlike, whereas, contrast, compared, instead, rather]
  headings: [differ, difference, comparison, compare, versus, vs]

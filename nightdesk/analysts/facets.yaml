# Kinds of thing that questions ask for, and the words in which sources answer them.
#   broad     no one passage holds the answer.
#   pattern   a question that matches it calls up the facet. Without one, the words in `asks` do.
#   asks      these words of a question are not part of its subject.
#   answers   in a passage, these are signs of an answer. The first few also widen the search.
#   headings  sections where such answers tend to be.
#   reworded  the same question in other words, for the ranker. {} is the subject.
#   shows     what an answer entails. The ranker cannot tell praise of a subject from blame; the checker can.
#   opposite  when the question is about getting rid of something, this facet of that thing answers it too.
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
  shows: ["There is a downside to {}.", This describes a problem or a cost.]
benefit:
  broad: true
  asks: [benefits, advantages, pros, upsides, strengths, gains]
  answers: [benefit, advantage, improve, enable, faster, easier, simplify, simpler, gain, better, efficient,
            save, unlock, opportunity, help, allow, obstacle, bottleneck, reduce]
  headings: [motivation, benefits, advantages, rationale, abstract]
  reworded: What does {} improve or make possible?
  shows: ["There is an advantage to {}.", This describes a benefit.]
  opposite: cost
reason:
  asks: [why, reason, rationale, motivation, motivated]
  headings: [motivation, rationale, background, rejection, withdrawal, resolution]
origin:
  broad: true
  pattern: '^why .*\b(introduced?|add(ed)?|created?|adopt(ed)?|invented|proposed|(switch|move)(e?d)? to|need(ed)?|exists?)\b'
  asks: [introduce, introduced, add, added, create, created, adopt, adopted, invented, proposed, switch, switched,
         move, moved]
  headings: [motivation, rationale, abstract, overview]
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

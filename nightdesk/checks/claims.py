"""Turn what an analyst proposes into claims: locate each in its source, then check it."""

from collections.abc import Sequence
from dataclasses import dataclass

from nightdesk.checks.grounding import Grounding, Ruling
from nightdesk.domain.base import digest
from nightdesk.domain.claim import Check, Claim, Evidence, Proposal
from nightdesk.domain.dossier import Dossier
from nightdesk.domain.plan import Task
from nightdesk.domain.quotes import locate
from nightdesk.domain.source import Passage
from nightdesk.domain.words import Span


@dataclass(frozen=True)
class Drawing:
    """One round of one task: its questions, and the passages that proposals may rest on."""

    task: Task
    questions: Sequence[str]
    passages: Sequence[Passage]
    sources: Dossier
    grounding: Grounding

    def ground(self, key: str, proposal: Proposal) -> tuple[Claim, Check | None]:
        """A claim that is its own quote gets no check: it is reported as quoted, never as having passed one."""
        if proposal.verbatim and proposal.passage is not None:
            passage = self.passages[proposal.passage]
            excerpt = next(excerpt for excerpt in passage.excerpts if excerpt.text == proposal.quote)
            claim = self._claim(proposal, passage, (excerpt.start, excerpt.end), quoted=True)
            return claim.model_copy(update={"nearby": excerpt.nearby}), None
        if (found := locate(proposal, self.passages)) is None:
            claim = self._claim(proposal, None, (0, 0), supported=False)
            return claim, _check(claim, Ruling("failed", reason="has a quote that is in no passage"))
        passage, span = found
        claim = self._claim(proposal, passage, span)
        if claim.text.split() == claim.evidence[0].quote.split():
            return self._claim(proposal, passage, span, quoted=True), None
        ruling = self.grounding.judge(key, claim.text, claim.evidence, self.sources)
        if (
            ruling.outcome == "failed"
            and (ruling.by, ruling.topic) != ("code", "partial")
            and span != (passage.start, passage.end)
        ):
            # It may lean on the sentences around its quote. Then they are its evidence too.
            wider = self._claim(proposal, passage, (passage.start, passage.end))
            if (
                second := self.grounding.judge(f"{key}.wider", wider.text, wider.evidence, self.sources)
            ).outcome == "passed":
                claim, ruling = wider, second
        if ruling.outcome == "not_run":
            quote = self._claim(proposal, passage, span, quoted=True)
            return quote, _check(quote, ruling).model_copy(update={"text": proposal.text})
        if ruling.outcome == "failed":
            claim = claim.model_copy(update={"support": ruling.topic or "unsupported"})
        return claim, _check(claim, ruling)

    def _claim(
        self, proposal: Proposal, passage: Passage | None, span: Span, *, quoted: bool = False, supported: bool = True
    ) -> Claim:
        evidence, relevance = [], 0.0
        if passage:
            quote = self.sources.sources[passage.source_id][1].text[span[0] : span[1]]
            evidence = [Evidence(source_id=passage.source_id, start=span[0], end=span[1], quote=quote)]
            touched = (e.score for e in passage.excerpts if e.start < span[1] and span[0] < e.end)
            exact = (e.score for e in passage.excerpts if (e.start, e.end) == span)
            relevance = next(exact, max(touched, default=passage.score - 3))
        text = " ".join(evidence[0].quote.split()) if quoted else proposal.text[:2000]
        question = self.questions[passage.question if passage else 0]
        return Claim(
            id=digest(self.task.specialist, question, text, passage and passage.source_id, span),
            task=self.task.id,
            specialist=self.task.specialist,
            question=question,
            text=text,
            evidence=tuple(evidence),
            support="supported" if supported else "unsupported",
            method="quote" if quoted else "paraphrase",
            relevance=round(relevance, 3),
            caveat=proposal.caveat,
        )


def _check(claim: Claim, ruling: Ruling) -> Check:
    quote = claim.evidence[0].quote if claim.evidence else ""
    return Check(id=claim.id, subject=claim.id, text=claim.text, quote=quote, **vars(ruling))

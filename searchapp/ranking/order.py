"""The order of a ranked answer: what the Query names, what holds all of it, what has its words.

The engine picks the best documents by an estimate. Only those are scored in full, and a file is
read only when its turn has come.
"""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, islice, product

from searchapp.engine.interface import EVERYTHING, AllOf, AnyOf, Condition, Has, Not, Place
from searchapp.engine.substrings import holding, holding_any
from searchapp.query.answers import Why
from searchapp.query.paging import check_time
from searchapp.ranking import standing
from searchapp.ranking.candidates import Candidate, Candidates
from searchapp.ranking.corpus import Corpus
from searchapp.ranking.documents import PROSE
from searchapp.ranking.hits import HitClass, HitMaker, Ranked, Runbook
from searchapp.ranking.presence import stands_in
from searchapp.ranking.question import Question
from searchapp.ranking.terms import Term
from searchapp.ranking.weighing import Weighing
from searchapp.runtime import limits
from searchapp.text.matching import LoosePhrase

# Only the best documents of the first stage gain from the second. The rest keep their order.
RESCORED = 24
_HITS_JUDGED = 3
_PLACES_AT_ONCE = 200


class Ranking:
    """Iterate once. The order is the same however much of it is taken.

    For an alert, its `runbooks` come first, and the documents that pass `rules` last.
    """

    def __init__(
        self,
        question: Question,
        corpus: Corpus,
        runbooks: Sequence[Runbook] = (),
        rules: Condition | None = None,
    ) -> None:
        self.question, self._corpus, self._runbooks, self._rules = question, corpus, runbooks, rules
        # The first hits, by which the fit is judged, and all so far by their place.
        self.best: list[Ranked] = []
        self.tally: Counter[Place] = Counter()
        self._weighing = Weighing(question, corpus.searcher)
        self._candidates = Candidates(corpus, question.excluded, self._weighing.clauses)
        self._maker = HitMaker(question, self._weighing, self._candidates)
        self._has_an_exact_hit = self._has_sought_the_whole = self._is_only_counted = False
        self._further_places: Iterator[Place] = iter(())

    def __iter__(self) -> Iterator[Ranked]:
        hits = chain(self._maker.runbooks(self._runbooks), self._by_class())
        self.best = list(islice(hits, _HITS_JUDGED))
        for number, hit in enumerate(chain(self.best, hits)):
            # After a first page of the usual size, each hit is a new document.
            if number < limits.DEFAULT_RESULTS or not hit.parts.get("repeat"):
                self.tally[hit.place] += 1
                yield hit

    def count(self, rest: Iterable[Ranked], seconds: float) -> None:
        """Finish the tally with what is left of the iteration, or raise OutOfTime."""
        self._is_only_counted, deadline = True, time.monotonic() + seconds
        for _ in rest:
            check_time(deadline)
        while places := list(islice(self._further_places, _PLACES_AT_ONCE)):
            self.tally.update([place for place in places if place not in self.tally])
            check_time(deadline)

    @property
    def exact_match(self) -> bool:
        return self._has_an_exact_hit or self._maker.has_met_a_comment

    def missing(self) -> list[Term]:
        """List the terms that no admitted document has. None is, if one has the whole Query."""
        corpus, whole = self._corpus, self.question.whole
        if whole and not self.exact_match and not self._has_sought_the_whole:
            # A page that named documents fill has not come as far as the whole Query.
            self._candidates.shown.clear()
            found = self._candidates.best(holding(whole.text))
            held = (self._candidates.holds(candidate, [[whole]]) for candidate in found)
            self._has_an_exact_hit = any(held) or any(
                self._unranked(HitClass("exact", {}, [[whole]]))
            )
        # Unless the words of every document are known, none is known to be missing.
        if self.exact_match or not corpus.is_whole:
            return []
        admits = corpus.admits if corpus.is_narrowed else None
        wanted = [term for term in self.question.terms if not term.is_optional]
        distinct = {term.forms: term for term in wanted}.values()
        there = {
            t.forms for t in distinct if stands_in(corpus.searcher, t, corpus.admitted, admits)
        }
        return [term for term in wanted if term.forms not in there]

    def _by_class(self) -> Iterator[Ranked]:
        least, no_rules = math.inf, Not(self._rules) if self._rules else EVERYTHING
        for kind in self._classes():
            for hit in self._class(kind, no_rules):
                self._has_an_exact_hit |= kind.is_exact
                least = hit.score
                yield hit
        last = [("rule", HitClass("rule", {}), self._rules)] if self._rules else []
        if self._maker.has_met_a_comment and (whole := self.question.whole):
            last.append(("commented", HitClass("exact", {}, [[whole]], is_exact=True), no_rules))
        for part, kind, among in last:
            for hit in self._class(kind, among):
                least = min(hit.score, least)
                yield hit._replace(score=least, parts=hit.parts | {part: least - hit.score})

    def _classes(self) -> Iterator[HitClass]:
        question, searcher, step = self.question, self._corpus.searcher, self._weighing.bonus
        whole, required = question.whole, question.required
        titles = AnyOf(tuple(Has("labels", name) for name in question.titles))
        names: list[tuple[int, Condition, Why]] = [(4, titles, "named")]
        if question.is_in_words:
            # A page about the words beats a script or an index of that name, and a passing mention.
            prose = AllOf((titles, Has("labels", PROSE)))
            names[:0] = (8, prose, "named"), (6, standing.in_the_title(question.terms), "titled")
        for steps, named, why in compress(names, searcher.frequencies([n for _, n, _ in names])):
            bonus = {"name": steps * step}
            if whole:
                yield HitClass(why, bonus | {"exact": step}, [[whole]], named, is_exact=True)
            yield HitClass(why, bonus, required, named)
        if question.mended_whole:
            yield HitClass("words", {"corrected": 3 * step}, [[question.mended_whole], *required])
        if whole:
            yield HitClass("exact", {"exact": 2 * step}, [[whole]], is_exact=True)
        self._has_sought_the_whole = True
        if question.messages:
            yield HitClass("exact", {"message": 1.5 * step}, [question.messages, *required])
        labels = (Has("labels", name) for name in question.mentioned)
        if mentioned := list(filter(searcher.frequency, labels)):
            yield HitClass("mentioned", {"name": step}, required, AnyOf(mentioned))
        yield HitClass("words", {}, required)

    def _class(self, kind: HitClass, among: Condition) -> Iterator[Ranked]:
        candidates, searcher = self._candidates, self._corpus.searcher
        texts = [holding_any(phrase.text for phrase in group) for group in kind.phrases]
        # With no text but filters, whatever passes them is a hit.
        by_terms = bool(self.question.whole) and not (kind.phrases or kind.named)
        if self._weighing.terms if by_terms else all(searcher.frequencies(texts)):
            found = candidates.best(*texts, kind.named or EVERYTHING, among, scoring=by_terms)
            found = self._folded(found, kind)
            best, least = list(islice(found, RESCORED)), 1.0
            for hit in self._maker.rescored(best, kind) if best else ():
                least = hit.score - sum(kind.bonus.values())
                yield hit
            if by_terms and self._is_only_counted and not candidates.need_a_look:
                found = self._count_by_the_index(among)
            while batch := list(islice(found, RESCORED)):
                # They follow in the order of their points, scaled to go on from the last score.
                yield from self._rest(batch, kind, least / max(best[-1].points, 1))
        if kind.phrases and not kind.named:
            yield from self._unranked(kind)

    def _folded(self, found: Iterator[Candidate], kind: HitClass) -> Iterator[Candidate]:
        has_copies = self._corpus.searcher.frequency(Has("labels", standing.ANY_EDITION))
        while has_copies and not self._is_only_counted and (batch := [*islice(found, RESCORED)]):
            yield from standing.folded(batch, self._candidates, self.question.terms, kind.phrases)
        yield from found

    def _count_by_the_index(self, among: Condition) -> Iterator[Candidate]:
        """Note the places that are sure, and give the documents of which only shapes can tell."""
        corpus = self._corpus
        sure = AnyOf([form.condition() for form in self._weighing.forms if form.is_indexed])
        places = corpus.searcher.places(self._candidates.passing(among, sure))
        admitted = filter(corpus.admits, places) if corpus.is_narrowed else places
        self._further_places = chain(self._further_places, admitted)
        return self._candidates.best(among, Not(sure), scoring=True)

    def _rest(self, batch: list[Candidate], kind: HitClass, scale: float) -> Iterator[Ranked]:
        is_sure = kind.phrases or all(form.is_indexed for form in self._weighing.forms)
        if not (self._is_only_counted and is_sure):
            yield from self._maker.estimated(batch, kind, scale)
            return
        if kind.phrases:
            self._corpus.prefetch([found.place for found in batch])
        for found in batch:
            if self._candidates.holds(found, kind.phrases):
                self._candidates.shown.add(found.version)
                yield Ranked(found.place, kind, 0, {})

    def _unranked(self, kind: HitClass) -> Iterator[Ranked]:
        """Without their words, nobody can tell whether they have what is excluded."""
        if self.question.excluded:
            return
        shown, score = self._candidates.shown, sum(kind.bonus.values())
        exact = [[p.exact if isinstance(p, LoosePhrase) else p for p in g] for g in kind.phrases]
        for phrases in islice(product(*exact), limits.QUOTED_PHRASES):
            for place, lines in self._corpus.unranked(phrases):
                for turn, line in enumerate([] if place in shown else lines):
                    shown.add(place)
                    yield Ranked(place, kind, score, kind.bonus, turn, first=line, last=line)

"""Whether the best hits answer a Query: the share of its words, by rarity, that one holds."""

from collections import Counter
from collections.abc import Sequence

from searchapp.engine.interface import Searcher
from searchapp.query.answers import Fit
from searchapp.ranking import weights
from searchapp.ranking.documents import LABEL, TITLE
from searchapp.ranking.forms import terms_in
from searchapp.ranking.hits import Ranked
from searchapp.ranking.presence import Tokens
from searchapp.ranking.question import Question
from searchapp.ranking.terms import Kind, Term
from searchapp.text.matching import name_of

_SHARE_OF_A_NAME = 0.55
_SHARE_OF_A_TEXT = 0.5
# What a word counts that stands in the document, but not in its title, its path or the passage.
_ELSEWHERE = 0.5
# A document is about a word that it uses this often.
_MENTIONS_OF_A_SUBJECT = 3
# A Query of more words has some by the way, such as a host's name. A hit then also fits if it holds
# as much as this many words that stand nowhere else, or if the Query has most of its title, or a
# word of it that only a few documents have.
_WORDS_OF_A_SHORT_TEXT = 6
_UNIQUE_WORDS = 2
_FEW_DOCUMENTS = 3
_WORDS_OF_A_NAME = 3
# Two first words this short are halves of the subject, as in `GitLabDown`.
_LETTERS_OF_A_HALF = 3


def fit_of(
    question: Question, alert: str | None, best: Sequence[Ranked], searcher: Searcher
) -> Fit:
    """An alert is judged by its name, since the rest of it reads like any other alert."""
    sure = ("claimed", "linked", "named")
    if best and best[0].kind.why in sure and ("alert" in best[0].parts or not alert):
        return "sure"
    hits = [hit for hit in best if hit.kind.why != "rule"]
    terms = _words(_of_a_name(alert, question) if alert else question.terms)
    if not hits:
        return "none"
    if hits[0].kind.is_exact or hits[0].kind.why == "exact" or not terms or not hits[0].shape:
        return "likely"
    if not alert and _is_named_in(question.tree.text, hits[0].heading):
        return "likely"
    documents, holders = searcher.totals()[0], searcher.frequencies([t.condition for t in terms])
    worth = {
        term: weights.rarity(count, documents) * (1 if alert else term.weight)
        for term, count in zip(terms, holders, strict=True)
    }
    fits = (_fits(hit, worth, documents, is_a_name=bool(alert)) for hit in hits)
    return "likely" if any(fits) else "none"


def _is_named_in(query: str, heading_path: str) -> bool:
    """A pager whose format we do not know still gives the alert's name whole."""
    heading = heading_path.rpartition(" > ")[2]
    return len(heading.split()) >= _WORDS_OF_A_NAME and name_of(heading) in name_of(query)


def _of_a_name(name: str, question: Question) -> list[Term]:
    """Take the Query's own terms where there are any, for their synonyms."""
    known = {term.typed.lower(): term for term in question.terms}
    words = _words([*terms_in(name, (0, len(name)))])
    return [known.get(term.typed.lower(), term) for term in words]


def _words(terms: Sequence[Term]) -> list[Term]:
    """Leave out labels, and a compound that its parts stand for."""
    wanted = [term for term in terms if not term.is_optional]
    whole = (
        term
        for term in wanted
        if term.kind in (Kind.WORD, Kind.PART)
        or not any(other.is_word and term.covers(other) for other in wanted)
    )
    return list({term.forms: term for term in whole}.values())


def _fits(hit: Ranked, worth: dict[Term, float], documents: int, *, is_a_name: bool) -> bool:
    if not hit.shape:
        return False
    tokens, terms, held = Tokens([hit.shape]), list(worth), 0.0
    counts: dict[Term, Counter[int]] = {}
    for term in sorted(terms, key=worth.__getitem__, reverse=True):
        places = {place for form in term.forms for place in tokens.find(form).tolist()}
        counts[term] = found = Counter(tokens.passages_at(list(places)).tolist())
        if found:
            held += worth[term] * (1 if found.keys() & {TITLE, LABEL, hit.passage} else _ELSEWHERE)
        if not is_a_name and held >= _SHARE_OF_A_TEXT * sum(worth.values()):
            return True
    if is_a_name:
        # An alert's name starts with what it is about: `KafkaDown` is no `NginxDown`.
        words = 2 if all(len(term.typed) <= _LETTERS_OF_A_HALF for term in terms[:2]) else 1
        subject = (counts[term] for term in terms[:words])
        is_about = all(c[TITLE] or c[LABEL] or c.total() >= _MENTIONS_OF_A_SUBJECT for c in subject)
        return is_about and held >= _SHARE_OF_A_NAME * sum(worth.values())
    title = {term: found[TITLE] for term, found in counts.items() if found[TITLE]}
    return len(terms) > _WORDS_OF_A_SHORT_TEXT and (
        held >= _UNIQUE_WORDS * weights.rarity(0, documents)
        or (len(title) > 1 and 2 * sum(title.values()) >= int(tokens.lengths[TITLE]))
        or any(worth[term] >= weights.rarity(_FEW_DOCUMENTS, documents) for term in title)
    )

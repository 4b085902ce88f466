"""Understanding a parsed Query by the words that the documents have: what is to be ranked by."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

from searchapp.engine.interface import AllOf, IndexFault, Searcher
from searchapp.engine.substrings import holding
from searchapp.query.query import Query
from searchapp.query.syntax import parse
from searchapp.query.tree import Either, Node, Noise, Quote, Role, Tree, Without, Words
from searchapp.ranking import spelling
from searchapp.ranking.documents import Shape
from searchapp.ranking.forms import terms_in, with_other_spacing
from searchapp.ranking.messages import CHATTER, messages_in
from searchapp.ranking.presence import Tokens
from searchapp.ranking.synonyms import Groups, with_synonyms
from searchapp.ranking.terms import Form, Kind, Term
from searchapp.ranking.vocabulary import Vocabulary
from searchapp.ranking.weights import SHARES, is_distinctive, rarity
from searchapp.ranking.words import key_of, name_label
from searchapp.runtime import limits
from searchapp.text.matching import LoosePhrase, Phrase, Span, name_of

_DOCUMENTS_LOOKED_AT = 20
_TOKENS_BEFORE_A_FLAG = 12
_LONGEST_NAME = 300
_ABSENT_TERMS_KEPT = 10
# A typed name of two parts is often a product's, and has to be rarer by this much.
_RARER_IF_SHORT = 5


def _as_a_flag(tree: Tree, node: Node, vocabulary: Vocabulary) -> Words | None:
    """`-format` is one if there is no such word, or if a document has it after the command."""
    if not isinstance(node, Without) or not node.may_be_a_flag:
        return None
    word = list(terms_in(tree.text, node.member.place))[-1:]
    if not word or vocabulary.stands_nowhere(word[0].condition):
        return Words(node.place)
    flag = Form((tree.at(node.place).lower(),))
    before = [term.forms[0] for term in terms_in(tree.text, (0, node.place[0])) if term.is_word]
    follows = any(_follows(flag, command, vocabulary) for command in {*before[:1], *before[-1:]})
    return Words(node.place) if follows else None


def _follows(flag: Form, command: Form, vocabulary: Vocabulary) -> bool:
    both = AllOf((flag.condition(), command.condition()))
    found = islice(vocabulary.searched.best(both, [], scoring=False), _DOCUMENTS_LOOKED_AT)
    if not (shapes := [Shape(match.load()[1]) for match in found]):
        return False
    tokens = Tokens(shapes)
    flags, commands = tokens.find(flag), tokens.find(command)
    earliest = commands.searchsorted(flags - _TOKENS_BEFORE_A_FLAG)
    return bool((commands.searchsorted(flags) > earliest).any())


@dataclass
class Question:
    """`terms` are in the Query's order, repeats included. A document needs one of each `required`.

    `whole` is all of it but filters and exclusions. `titles` are the labels of the documents that
    it names outright, and `mentioned` of those whose distinctive name it holds.
    """

    tree: Tree
    whole: Phrase | None
    terms: list[Term] = field(default_factory=list)
    required: list[list[LoosePhrase]] = field(default_factory=list)
    messages: list[LoosePhrase] = field(default_factory=list)
    excluded: list[Term | LoosePhrase] = field(default_factory=list)
    titles: list[str] = field(default_factory=list)
    mentioned: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    left_out: int = 0
    synonyms: dict[str, list[str]] = field(default_factory=dict)
    completed: dict[str, list[str]] = field(default_factory=dict)
    # By the words as they were typed. `mended` also has the words that are only offered.
    corrected: dict[str, str] = field(default_factory=dict)
    mended: str | None = None
    mended_whole: Phrase | None = None
    # The layers that filters leave out, where a word may yet stand.
    elsewhere: Sequence[Searcher] = ()

    @property
    def is_in_words(self) -> bool:
        is_typed = not self.tree.is_paste and not self.required
        return is_typed and {term.kind for term in self.terms} == {Kind.WORD}


def read_question(query: Query, tree: Tree, vocabulary: Vocabulary, groups: Groups) -> Question:
    with suppress(IndexFault):
        return _understood(query, tree, vocabulary, groups)
    return _understood(query, tree, Vocabulary(), groups)


def _understood(query: Query, tree: Tree, vocabulary: Vocabulary, groups: Groups) -> Question:
    question, unfinished = _read(query, tree, vocabulary, groups)
    # Machines make no typos, and what is quoted is meant.
    spared = [*tree.quotes, *tree.unquoted, *(typed.place for typed in tree.as_text)]
    terms = _outside(spared, question.terms)
    mends = {} if tree.is_paste else spelling.corrections(terms, unfinished, vocabulary)
    typos = {term: word for term, word in mends.items() if spelling.is_a_typo(term, word)}
    if typos and not tree.is_literal:
        taken = {(found.name, found.value) for found in tree.filters}
        again = parse(_mended(tree.text, typos), lambda found: (found.name, found.value) in taken)
        again = again.without_quotes() if tree.unquoted else again
        second, _ = _read(query, again, vocabulary, groups)
        question = replace(second, whole=question.whole, mended_whole=second.whole)
        question.corrected = {term.typed: word for term, word in typos.items()}
    meant = [(typed.place, typed.meant) for typed in tree.as_text if typed.meant]
    return replace(question, mended=_mended(tree.text, mends, *meant) if mends or meant else None)


def _mended(text: str, mends: dict[Term, str], *others: tuple[Span, str]) -> str:
    humps = [term for term in mends if term.kind is Kind.PART and term.typed[0].isupper()]
    words = [(term.place, word.title() if term in humps else word) for term, word in mends.items()]
    for (start, end), word in sorted([*words, *others], reverse=True):
        text = text[:start] + word + text[end:]
    return text


def _outside(places: Sequence[Span], terms: list[Term]) -> list[Term]:
    inside = {at for place in places for at in range(*place)}
    return [term for term in terms if term.place[0] not in inside]


def _read(
    query: Query, tree: Tree, vocabulary: Vocabulary, groups: Groups
) -> tuple[Question, Term | None]:
    """Also give the last word, if it was taken to be unfinished."""
    nodes = [_as_a_flag(tree, node, vocabulary) or node for node in tree.nodes]
    plain = tree.without_filters(*(node.place for node in nodes if isinstance(node, Without)))
    plain = plain.strip() if tree.is_paste else plain.strip("\r\n")
    if len(nodes) == 1 and isinstance(nodes[0], Quote):
        plain = tree.at(nodes[0].place)
    is_only_filters = tree.filters and not plain
    whole = None if is_only_filters else replace(query, text=plain or tree.text).phrase
    question, places = Question(tree, whole), [(0, len(tree.text))]
    if tree.is_paste:
        # A log repeats its lines, and an alert its labels.
        first = {(tree.at(n.place), n.role): n for n in nodes[::-1] if isinstance(n, Words)}
        kept, places = set(first.values()), sorted(node.place for node in first.values())
        nodes = [node for node in nodes if node in kept or not isinstance(node, Words)]
    known_ids = _known_ids(tree, vocabulary)
    for node in nodes:
        _take(node, question, query, known_ids)
    _find_the_message(query, question, vocabulary)
    terms, question.left_out = _telling(question.terms, vocabulary)
    terms = with_other_spacing(tree.text, terms, vocabulary)
    question.terms, question.synonyms = with_synonyms(tree.text, places, terms, groups)
    _find_names(plain, question, vocabulary)
    is_open = nodes and isinstance(nodes[-1], Words) and not (tree.is_paste or tree.is_literal)
    return question, _finish_the_last_word(plain, question, vocabulary) if is_open else None


def _find_the_message(query: Query, question: Question, vocabulary: Vocabulary) -> None:
    tree, documents = question.tree, vocabulary.searched.totals()[0]
    messages = messages_in(tree)
    vocabulary.expect(map(holding, messages))
    messages = [m for m in messages if is_distinctive(vocabulary.count(holding(m)), documents)]
    terms = _outside([found.span() for found in CHATTER.finditer(tree.text)], question.terms)
    if 0 < len(terms) < len(question.terms) and not tree.is_literal:
        rest = tree.at((min(t.place[0] for t in terms), max(t.place[1] for t in terms)))
        question.terms, question.titles, messages = terms, _labels([rest]), [*messages, rest]
    question.messages = [LoosePhrase(replace(query, text=text).phrase) for text in messages]


def _finish_the_last_word(plain: str, question: Question, vocabulary: Vocabulary) -> Term | None:
    end = len(question.tree.text)
    terms = _outside([typed.place for typed in question.tree.as_text], question.terms)
    last = next((term for term in terms if term.is_word and term.place[1] == end), None)
    if not last or not last.typed.isalpha() or len(plain) > _LONGEST_NAME:
        return None
    words, titles = spelling.completions(plain, last, vocabulary)
    if not words:
        return None
    question.completed, question.titles = {last.typed: words}, question.titles + titles
    share = SHARES["respelt"] if vocabulary.count(last.condition) else 1
    finished = last.with_forms(Form((key_of(word),), share=share) for word in words)
    question.terms = [finished if term is last else term for term in question.terms]
    return finished


def _known_ids(tree: Tree, vocabulary: Vocabulary) -> dict[Span, Term]:
    """Give each id of a paste that some document has, as one term."""
    places = (node.place for node in tree.nodes if isinstance(node, Noise) and not node.is_time)
    # The last term at a place is the whole of it.
    ids = {place: term for place in places for term in terms_in(tree.text, place, SHARES["label"])}
    vocabulary.expect(term.condition for term in ids.values())
    return {place: term for place, term in ids.items() if vocabulary.count(term.condition)}


def _take(node: Node, question: Question, query: Query, known_ids: dict[Span, Term]) -> None:
    tree = question.tree

    def loose(member: Words | Quote) -> LoosePhrase:
        return LoosePhrase(replace(query, text=tree.at(member.place)).phrase)

    match node:
        case Words(place, role):
            weight = SHARES["label"] if role is Role.LABEL else 1
            terms = terms_in(tree.text, place, weight)
            if role is Role.NAME:
                terms = (replace(term, weight=SHARES["name"]) for term in terms)
            question.terms += (t.in_passing() for t in terms) if role is Role.LABEL else terms
        case Noise(place) if place in known_ids:
            question.terms.append(known_ids[place].in_passing())
        case Noise(place):
            question.ignored.append(tree.at(place))
        case Quote(place):
            question.terms += terms_in(tree.text, place)
            question.required.append([loose(node)])
        case Either(members):
            question.terms += _as_one([list(terms_in(tree.text, m.place)) for m in members])
            if any(isinstance(member, Quote) for member in members):
                question.required.append([loose(member) for member in members])
        case Without(member):
            whole = list(terms_in(tree.text, member.place))[-1:]
            is_a_term = whole and isinstance(member, Words)
            question.excluded.append(whole[0] if is_a_term else loose(member))


def _as_one(alternatives: list[list[Term]]) -> list[Term]:
    """Single words on either side of OR count once, so having both earns nothing more."""
    terms = [term for terms_of_one in alternatives for term in terms_of_one]
    if any(len(terms_of_one) != 1 for terms_of_one in alternatives):
        return terms
    forms = tuple(dict.fromkeys(form for term in terms for form in term.forms))
    return [replace(term, forms=forms, weight=1 / len(terms)) for term in terms]


def _telling(terms: list[Term], vocabulary: Vocabulary) -> tuple[list[Term], int]:
    """Of a long Query keep the weightiest and rarest terms. Also count those that are left out."""
    distinct = {term.forms: term for term in sorted(terms, key=lambda term: term.weight)}
    vocabulary.expect(term.condition for term in distinct.values())
    if len(distinct) <= limits.TERMS:
        return terms, 0
    documents = vocabulary.searched.totals()[0]
    holders = {forms: vocabulary.count(term.condition) for forms, term in distinct.items()}
    worth = {f: distinct[f].weight * rarity(n, documents) for f, n in holders.items() if n}
    kept = sorted(worth, key=worth.__getitem__, reverse=True)[: limits.TERMS]
    absent = (t.forms for t in terms if not holders[t.forms] and not t.is_optional)
    wanted = {*kept, *islice(dict.fromkeys(absent), _ABSENT_TERMS_KEPT)}
    return [term for term in terms if term.forms in wanted], len(worth) - len(kept)


def _find_names(plain: str, question: Question, vocabulary: Vocabulary) -> None:
    tree = question.tree
    given = [tree.at(n.place) for n in tree.nodes if isinstance(n, Words) and n.role is Role.NAME]
    question.titles += _labels([plain, *given])
    for term in (term for term in question.terms if term.kind is Kind.IDENTIFIER):
        is_short = len(term.forms[0].keys) < 3 and term.typed.isalpha() and not tree.is_paste
        holders = vocabulary.count(term.condition) * (_RARER_IF_SHORT if is_short else 1)
        if term.typed[0] != "-" and is_distinctive(holders, vocabulary.searched.totals()[0]):
            question.mentioned += _labels([term.typed])


def _labels(names: Sequence[str]) -> list[str]:
    reduced = (name_of(name) for name in names if len(name) <= _LONGEST_NAME)
    return [name_label(name) for name in dict.fromkeys(reduced) if name]

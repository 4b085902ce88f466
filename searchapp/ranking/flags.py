"""Telling `vault -format`, which has a flag, from `volume -ceph`, which leaves a word out."""

from itertools import islice

from searchapp.engine.interface import AllOf
from searchapp.query.tree import Node, Tree, Without, Words
from searchapp.ranking.documents import Shape
from searchapp.ranking.forms import terms_in
from searchapp.ranking.scores import Tokens
from searchapp.ranking.terms import Form
from searchapp.ranking.vocabulary import Vocabulary

_DOCUMENTS_LOOKED_AT = 20
_TOKENS_BEFORE_A_FLAG = 12


def with_flags(tree: Tree, vocabulary: Vocabulary) -> list[Node]:
    return [
        Words(node.place)
        if isinstance(node, Without) and _is_a_flag(tree, node, vocabulary)
        else node
        for node in tree.nodes
    ]


def _is_a_flag(tree: Tree, node: Without, vocabulary: Vocabulary) -> bool:
    """It is if there is no such word to leave out, or if a document has it after the command."""
    if not node.may_be_a_flag:
        return False
    word = list(terms_in(tree.text, node.member.place))[-1:]
    if not word or vocabulary.stands_nowhere(word[0].condition):
        return True
    flag = Form((tree.at(node.place).lower(),))
    before = [term.forms[0] for term in terms_in(tree.text, (0, node.place[0])) if term.is_word]
    return any(_follows(flag, command, vocabulary) for command in {*before[:1], *before[-1:]})


def _follows(flag: Form, command: Form, vocabulary: Vocabulary) -> bool:
    both = AllOf((flag.condition(), command.condition()))
    found = islice(vocabulary.searched.best(both, [], scoring=False), _DOCUMENTS_LOOKED_AT)
    if not (shapes := [Shape(match.load()[1]) for match in found]):
        return False
    tokens = Tokens(shapes, [flag, command])
    flags, commands = tokens.find(flag), tokens.find(command)
    earliest = commands.searchsorted(flags - _TOKENS_BEFORE_A_FLAG)
    return bool((commands.searchsorted(flags) > earliest).any())

import random

from spellchecker import SpellChecker

from searchapp.text.english import uses_in_english


def test_it_counts_words_as_the_library_does():
    library = SpellChecker()
    listed = sorted(library)
    words = [listed[0], *listed[-200:], *random.Random(1).sample(listed, 1_000)]
    for word in [*words, *(word[:-1].title() for word in words), "kubectl", 'a"', "\U0010ffff"]:
        assert uses_in_english(word) == library[word], word

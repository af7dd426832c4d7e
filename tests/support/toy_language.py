"""A language pair that translates word for word, but puts adjectives on the other side of their nouns."""

import random

from support.program import text_of


def _words(source, target):
    return list(zip(source.split(), target.split(), strict=True))


NOUNS = _words("cat dog bird horse fish mouse wolf goat", "gato perro ave caballo pez raton lobo cabra")
ADJECTIVES = _words("red big old small green", "rojo grande viejo chico verde")
VERBS = _words("sees bites likes finds follows", "ve muerde quiere halla sigue")
ARTICLES = _words("the one", "el un")


def pair(chance):
    """The source's words, the target's, and the links between them."""
    source, order = [], []
    for verb in (chance.choice(VERBS), None):
        adjectives = [chance.choice(ADJECTIVES)] * chance.randint(0, 1)
        first = len(source)
        source += [chance.choice(ARTICLES), *adjectives, chance.choice(NOUNS)]
        order += [first, *range(len(source) - 1, first, -1)]
        if verb:
            order.append(len(source))
            source.append(verb)
    links = {(place, index) for index, place in enumerate(order)}
    return [words[0] for words in source], [source[place][1] for place in order], links


def write_pairs(stem, count, seed):
    """Into STEM.en and STEM.es. Returns the pairs."""
    chance = random.Random(seed)
    pairs = [pair(chance) for _ in range(count)]
    for side, suffix in enumerate((".en", ".es")):
        stem.with_suffix(suffix).write_bytes(text_of(" ".join(one[side]) for one in pairs))
    return pairs

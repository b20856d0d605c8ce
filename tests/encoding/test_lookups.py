"""The look-ups by binary search find what a search from the first token finds."""

import toys
from hypothesis import given
from hypothesis import strategies as st

from tokfw._encoding.lookups import SpanIndex, WordIndex

SMALL = st.integers(0, 6)


@given(st.lists(st.tuples(SMALL, SMALL)), st.integers(0, 2))
def test_a_character_finds_the_first_token_that_covers_it(offsets, first):
    positions = range(first, len(offsets))
    index = SpanIndex(offsets, positions)
    for character in range(-1, 8):
        covering = (i for i in positions if offsets[i][0] <= character < offsets[i][1])
        assert index.token_at(character) == next(covering, None)


@given(st.lists(SMALL | st.none()), st.integers(0, 2))
def test_a_word_finds_its_tokens_before_any_later_word(word_ids, first):
    positions = range(first, len(word_ids))
    index = WordIndex(word_ids, positions)
    for word in range(-1, 8):
        stop = next((i for i in positions if (word_ids[i] or 0) > word), len(word_ids))
        found = [i for i in range(first, stop) if word_ids[i] == word]
        assert index.tokens_of(word) == ((found[0], found[-1] + 1) if found else None)


def test_a_look_up_makes_few_comparisons():
    class Counting(int):
        count = 0

        def __lt__(self, other):
            Counting.count += 1
            return int(self) < other

        def __ge__(self, other):
            return not self < other

    encoding = toys.bert().encode("a " * 4096)
    assert encoding.char_to_token(Counting(8000)) == 4001
    assert encoding.char_to_token(Counting(8001)) is None
    assert encoding.word_to_tokens(Counting(4000)) == (4001, 4002)
    assert 12 < Counting.count < 60

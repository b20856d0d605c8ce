"""The five kinds of component. Each has one method to write; the others have defaults."""

import enum
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

from tokfw._components.fields import check_options
from tokfw._components.renumbering import with_ids_by_trial
from tokfw._errors import InputError, LoadError


class Edit(NamedTuple):
    """Puts `new` in the place of `text[start:end]`.

    In offsets, each character of `new` stands for all that it replaces. What is inserted
    (`start == end`) belongs to the character before it, and at the start of a text takes no room.
    """

    start: int
    end: int
    new: str


class Token(NamedTuple):
    """An id, and the characters `word[start:end]` that it covers.

    `text` is what `Encoding.tokens` shows, where that is not the vocabulary's spelling.
    """

    id: int
    start: int
    end: int
    text: str | None = None


class Special(NamedTuple):
    """A token that a template adds."""

    id: int
    token: str
    type_id: int = 0


class Slot(NamedTuple):
    """Where a template puts the first (0) or the second (1) sequence."""

    sequence: int
    type_id: int = 0


class Place(enum.Enum):
    """Where a piece of text stands. Components that put a mark in front of text depend on it."""

    START = enum.auto()
    """At the start of the input."""
    INSIDE = enum.auto()
    """After an added token, or after a cut that an earlier pre-tokenizer made."""
    CONTINUING = enum.auto()
    """At the start of text that continues an ordinary token, where no mark belongs."""


class Component:
    """A stage of the pipeline: a frozen attrs class whose fields are its JSON."""

    __slots__ = ()

    kind: ClassVar[str]
    """The slot of a tokenizer that it fills."""
    type_name: ClassVar[str]
    """Its `"type"` in a file: the name of the class, unless the class sets another."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "type_name" not in vars(cls):
            cls.type_name = cls.__name__

    def __attrs_post_init__(self) -> None:
        check_options(self)

    def kernel(self) -> object | None:
        """A compiled copy of this component, which a subclass does not inherit. Provisional."""
        return None


class Normalizer(Component):
    """Changes text before it is cut into words."""

    __slots__ = ()
    kind = "normalizer"

    keeps_start: ClassVar[bool] = False
    """Whether text is still at `Place.START` after this has dropped the characters in front of it."""
    byte_level: ClassVar[bool] = False
    """Whether its edits spell the text in the byte alphabet, one character for each UTF-8 byte."""
    cacheable: ClassVar[bool] = True
    """Whether a text always gets the same edits. Set it to False if they are random."""

    def normalize(self, text: str) -> Iterable[Edit]:
        """The changes to a text that is not empty: in order, and not overlapping."""
        raise NotImplementedError(f"{type(self).__name__} must define normalize()")

    def at(self, place: Place) -> "Normalizer | None":
        """What to run on text at this place, or None for nothing."""
        return self


class PreTokenizer(Component):
    """Cuts text into words. No token reaches from one word into the next."""

    __slots__ = ()
    kind = "pre_tokenizer"

    byte_level: ClassVar[bool] = False
    """Whether the words go on spelt in the byte alphabet, one character for each UTF-8 byte."""
    cacheable: ClassVar[bool] = True
    """Whether a text always gets the same words. Set it to False if they are random."""

    def split(self, text: str) -> Iterable[tuple[int, int]]:
        """The (start, end) of each word, in order. Text that no word covers is left out."""
        return [(0, len(text))]

    def rewrite(self, text: str) -> Iterable[Edit]:
        """Changes to make before the split, such as a mark in front."""
        return ()

    def at(self, place: Place) -> "PreTokenizer | None":
        """What to run on text at this place, or None for nothing."""
        return self


class Model(Component):
    """Turns a word into tokens."""

    __slots__ = ()
    kind = "model"

    def get_vocab(self) -> Mapping[str, int]:
        """Each token's id."""
        raise NotImplementedError(f"{type(self).__name__} must define get_vocab()")

    def tokenize(self, word: str) -> Sequence[Token]:
        """The tokens of a word that is not empty."""
        raise NotImplementedError(f"{type(self).__name__} must define tokenize()")

    @property
    def cacheable(self) -> bool:
        """Whether a word always gets the same tokens."""
        return True

    def with_sampling(self, strength: float) -> Self:
        """A model with this vocabulary that splits words at random, and so is not `cacheable`."""
        raise InputError(f"the model {self.type_name} cannot sample: it has no with_sampling() method")

    def tokenize_at_random(self, word: str, random: Callable[[], float]) -> Sequence[Token]:
        """What tokfw calls in place of `tokenize` if the model is not `cacheable`.

        Each call of `random()` gives a number from 0 up to 1. A model that takes all its random numbers
        from there repeats its sample under `seed=`.
        """
        return self.tokenize(word)

    def get_fallback_tokens(self) -> Sequence[str]:
        """The tokens that it gives for text which its vocabulary lacks: the unknown token and byte tokens."""
        return ()

    def get_tokens(self) -> Mapping[int, str]:
        """Each id's token. A model in which two ids share a spelling defines this too."""
        vocab = self.get_vocab()
        tokens = dict(zip(vocab.values(), vocab, strict=True))
        if len(tokens) < len(vocab):
            first, id_ = next((token, id_) for token, id_ in vocab.items() if tokens[id_] != token)
            raise LoadError(f"the tokens {first!r} and {tokens[id_]!r} both have the id {id_}")
        return tokens

    def train(self, word_counts: Mapping[str, int], vocab_size: int) -> Self:
        """A model with these options and a vocabulary learnt from the words.

        It exceeds `vocab_size` only if its alphabet does. It gets more keywords if it declares them:
        `reserved`, the tokens for the first ids; `alphabet`, characters to cover though no word has them;
        and the user's `min_frequency` and `max_token_length`, which `extend` may declare too.
        """
        raise InputError(f"the model {self.type_name} cannot be trained: it has no train() method")

    @property
    def needs_whole_words(self) -> bool:
        """Whether training must not cut words at spaces, as it does where no pre-tokenizer has."""
        return False

    def extend(self, word_counts: Mapping[str, int], count: int, added: Mapping[str, int]) -> Self:
        """A model with its own and the `added` tokens at their ids, and up to `count` more after them."""
        raise InputError(f"the model {self.type_name} cannot be extended: it has no extend() method")

    def split_token(self, token: str) -> list[int]:
        """The ids that spell a token of an extended vocabulary."""
        return [part.id for part in self.tokenize(token)]

    def with_tokens(self, tokens: Sequence[str]) -> Self:
        """For pruning: a model that has only these of its tokens, with the ids 0, 1, 2 and so on."""
        raise InputError(f"the model {self.type_name} cannot be pruned: it has no with_tokens() method")

    def parts_of(self, token: str) -> Sequence[str]:
        """For pruning: the tokens without which it cannot give this one, such as the halves of a merge."""
        return ()

    def spellings_of(self, character: str) -> Sequence[str]:
        """For pruning: how a token would spell one character at each place in a word, as "a" and "##a"."""
        return (character,)


class PostProcessor(Component):
    """Frames one or two sequences with special tokens."""

    __slots__ = ()
    kind = "post_processor"

    def template(self, pair: bool) -> Sequence[Special | Slot]:
        """The layout of a single sequence or of a pair."""
        return (Slot(0, 0), Slot(1, 1)) if pair else (Slot(0, 0),)

    def trim(self, token: str, start: int, end: int, first: bool) -> tuple[int, int]:
        """The offsets to report for a token. `first` is true for the first of its sequence."""
        return start, end

    @property
    def trims(self) -> bool:
        """Whether `trim` can change anything."""
        return type(self).trim is not PostProcessor.trim

    def with_ids(self, ids: Mapping[str, int]) -> Self:
        """A copy whose tokens have these ids, for a vocabulary that was trained or pruned.

        A token that `ids` lacks keeps its id. By default, tokfw searches the fields for the ids.
        """
        return with_ids_by_trial(self, ids)


class Decoder(Component):
    """Turns tokens back into text."""

    __slots__ = ()
    kind = "decoder"

    joins: ClassVar[bool] = False
    """Whether `decode` returns one string: its tokens, or their `spell`ings, end to end."""
    only_joins: ClassVar[bool] = False
    """Whether it does nothing else, so that bytes can pass through it. A subclass does not inherit it."""
    byte_level: ClassVar[bool] = False
    """Whether it reads tokens in the byte alphabet."""

    def decode(self, tokens: list[str]) -> list[str]:
        """The pieces of the text, for one or more tokens. A later decoder takes them as its tokens."""
        raise NotImplementedError(f"{type(self).__name__} must define decode()")

    def spell(self, token: str, first: bool) -> str | bytes | None:
        """What `decode` makes of this token whatever its neighbours are, or None if they matter.

        A str is a piece of its own. Bytes run together with the bytes of neighbours, and are read
        as UTF-8. With this, tokfw decodes by table. A subclass does not inherit it.
        """
        return None

    def reach(self) -> int | None:
        """How many characters at the start of a token it can change, or None if it can change any.

        After a decoder that joins, this lets a stream leave it out once the text is that long.
        A subclass does not inherit it.
        """
        return None

    def added_length(self, tokens: list[str]) -> int:
        """At most how many characters `decode` would add to the tokens.

        A decoder that a file can make multiply the text defines this. tokfw then refuses text past
        the limit on growth before the memory is taken.
        """
        return 0


KINDS: dict[str, type[Component]] = {
    base.kind: base for base in (Normalizer, PreTokenizer, Model, PostProcessor, Decoder)
}


def defines(component: object, method: str) -> bool:
    """Whether a shortcut is the component's own. An inherited one would skip a subclass's changes."""
    return method in vars(type(component))


class Scanner:
    """Finds the matches of one pattern. A plugin offers its own through the hook `tokfw_scanner`."""

    __slots__ = ()

    def scan(self, text: str) -> Iterable[tuple[int, int]]:
        """The (start, end) of each match, from left to right.

        A match may be empty, but not at the place where the one before it ends.
        """
        raise NotImplementedError(f"{type(self).__name__} must define scan()")

    def kernel(self) -> object | None:
        """A compiled copy of this scanner. Provisional."""
        return None

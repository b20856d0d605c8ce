"""tiktoken's `Encoding`.

A tokfw tokenizer encodes the plain text. Special tokens are cut out before that, in `_special`, since
tiktoken lets each call choose which of them count.
"""

import contextlib
import functools
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, takewhile
from typing import Any

import tokfw
from tokfw import specs
from tokfw._inputs import is_text, thread_count
from tokfw._lazy import lazy
from tokfw.integrations.tiktoken._special import Choice, rules_of
from tokfw.integrations.tokenizers._errors import WrongType, checked_ids
from tokfw.text import WHITE_SPACE, from_alphabet, to_alphabet, to_oniguruma

_NONE: frozenset[str] = frozenset()
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class UnknownToken(tokfw.TokfwError, KeyError):
    """An id or a token that the encoding does not have."""


class Encoding:
    """Has the calls of `tiktoken.Encoding`.

    `pat_str` cuts a text into pieces. `mergeable_ranks` gives each token's id, which is also its priority
    in merging. `explicit_n_vocab`, if given, must be the number of tokens, with no gap in their ids.
    """

    def __init__(
        self,
        name: str,
        *,
        pat_str: str,
        mergeable_ranks: Mapping[bytes, int],
        special_tokens: Mapping[str, int],
        explicit_n_vocab: int | None = None,
    ) -> None:
        self._set_up(name, _tokenizer_of(mergeable_ranks, pat_str), pat_str, dict(special_tokens))
        count = len(mergeable_ranks) + len(special_tokens)
        if explicit_n_vocab and not explicit_n_vocab == count == self.n_vocab:
            raise AssertionError(  # the type that tiktoken raises
                f"explicit_n_vocab is {explicit_n_vocab}, but {count} tokens have ids below {self.n_vocab}"
            )

    def _set_up(self, name: str, tok: tokfw.Tokenizer, pattern: str, special_tokens: dict[str, int]) -> None:
        self.name, self._tok = name, tok
        # `_pat_str`, `_special_tokens` and `_mergeable_ranks` have tiktoken's names, since its README tells
        # programs to build an extended encoding from them.
        self._pat_str, self._special_tokens = pattern, special_tokens
        self._special_names = frozenset(special_tokens)
        self.max_token_value = max([tok._vocabulary.id_limit - 1, *special_tokens.values()])

    # The vocabulary

    @lazy
    def _mergeable_ranks(self) -> dict[bytes, int]:
        special = self._tok._vocabulary.added
        tokens = self._tok.model.get_vocab().items()
        return {from_alphabet(token) or b"": id_ for token, id_ in tokens if id_ not in special}

    @lazy
    def _special_bytes(self) -> dict[int, bytes]:
        return {id_: token.encode() for token, id_ in reversed(self._special_tokens.items())}

    @lazy
    def _bytes_by_id(self) -> dict[int, bytes]:
        return self._special_bytes | {id_: data for data, id_ in self._mergeable_ranks.items()}

    @lazy
    def _sorted_tokens(self) -> list[bytes]:
        return sorted(self._mergeable_ranks)

    @property
    def n_vocab(self) -> int:
        """One more than the largest id."""
        return self.max_token_value + 1

    @property
    def eot_token(self) -> int:
        """The id of <|endoftext|>."""
        return self._special_tokens["<|endoftext|>"]

    @property
    def special_tokens_set(self) -> set[str]:
        """The special tokens."""
        return set(self._special_names)

    def is_special_token(self, token: int) -> bool:
        """Whether this is the id of a special token."""
        return token in self._special_bytes

    def token_byte_values(self) -> list[bytes]:
        """The bytes of all tokens but the special ones, sorted."""
        return list(self._sorted_tokens)

    # Encoding

    def encode_ordinary(self, text: str) -> list[int]:
        """The ids of a text, in which special tokens are plain text."""
        try:
            return self._tok.encode_fast(text, add_special_tokens=False, split_special_tokens=True).ids
        except tokfw.InputError:
            if is_text(text):
                raise
        return self.encode_ordinary(_well_formed(text))

    def encode(
        self, text: str, *, allowed_special: Choice = _NONE, disallowed_special: Choice = "all"
    ) -> list[int]:
        """The ids of a text.

        A special token in `allowed_special` becomes its id, and one in `disallowed_special` is a
        `ValueError`. Any other is plain text. There, "all" means all that are not allowed.
        """
        parts = rules_of(self._special_names, allowed_special, disallowed_special).split(text)
        if len(parts) == 1:
            return self.encode_ordinary(text)
        return self._joined(parts, map(self.encode_ordinary, parts[::2]))

    def _joined(self, parts: list[str], plain_ids: Iterator[list[int]]) -> list[int]:
        """The ids of a text that `Rules.split` has cut. `plain_ids` yields those of its plain parts."""
        ids = next(plain_ids)
        for token in parts[1::2]:
            ids.append(self._special_tokens[token])
            ids += next(plain_ids)
        return ids

    def encode_to_numpy(
        self, text: str, *, allowed_special: Choice = _NONE, disallowed_special: Choice = "all"
    ) -> Any:
        """As `encode`, in a NumPy array of uint32."""
        import numpy

        ids = self.encode(text, allowed_special=allowed_special, disallowed_special=disallowed_special)
        return numpy.array(ids, numpy.uint32)

    def encode_ordinary_batch(self, text: Iterable[str], *, num_threads: int = 8) -> list[list[int]]:
        """As `encode_ordinary` for each text, on at most `num_threads` threads."""
        encodings = self._tok.encode_batch_fast(
            [item if is_text(item) else _well_formed(item) for item in text],
            threads=min(num_threads, thread_count(None)),
            add_special_tokens=False,
            split_special_tokens=True,
        )
        return [encoding.ids for encoding in encodings]

    def encode_batch(
        self,
        text: Iterable[str],
        *,
        num_threads: int = 8,
        allowed_special: Choice = _NONE,
        disallowed_special: Choice = "all",
    ) -> list[list[int]]:
        """As `encode` for each text, on at most `num_threads` threads."""
        split_texts = list(
            map(rules_of(self._special_names, allowed_special, disallowed_special).split, text)
        )
        plain = [part for parts in split_texts for part in parts[::2]]
        plain_ids = iter(self.encode_ordinary_batch(plain, num_threads=num_threads))
        return [self._joined(parts, plain_ids) for parts in split_texts]

    def encode_single_token(self, text_or_bytes: str | bytes) -> int:
        """The id of exactly one token, which may be special. Anything else is a `KeyError`."""
        data = text_or_bytes.encode() if isinstance(text_or_bytes, str) else text_or_bytes
        id_ = self._mergeable_ranks.get(data)
        if id_ is None and (id_ := self._special_tokens.get(data.decode(errors="surrogateescape"))) is None:
            raise UnknownToken(data)
        return id_

    def _encode_single_piece(self, text_or_bytes: str | bytes) -> list[int]:
        data = text_or_bytes.encode() if isinstance(text_or_bytes, str) else text_or_bytes
        return [token.id for token in self._tok.model.tokenize(to_alphabet(data))] if data else []

    # Text that is yet to be continued

    def encode_with_unstable(
        self, text: str, *, allowed_special: Choice = _NONE, disallowed_special: Choice = "all"
    ) -> tuple[list[int], list[list[int]]]:
        """The ids that more text cannot change, and each run of ids that could spell the rest of the text."""
        parts = rules_of(self._special_names, allowed_special, disallowed_special).split(text)
        stable, tail = self._without_tail(
            self._joined(parts, map(self.encode_ordinary, parts[::2])), parts[-1]
        )
        completions: set[tuple[int, ...]] = {
            (self._mergeable_ranks[token],) for token in self._starting_with(tail) if tail
        }
        for cut in range(1, len(tail)):  # a token may start inside the tail, and reach past its end
            for token in self._starting_with(tail[cut:]):
                completions.add(self._ids_that_cover(tail[:cut] + token, len(tail)))
        # A last space leaves its run when a word follows it.
        last = tail.decode(errors="replace")[-1:]
        if last and last in WHITE_SPACE and (before := tail.removesuffix(last.encode())):
            completions.add((*self._encode_single_piece(before), *self._encode_single_piece(last)))
        return stable, sorted(map(list, completions))

    def _without_tail(self, ids: list[int], last_part: str) -> tuple[list[int], bytes]:
        """Takes the last piece off a text's ids, and the whole run of white space if it is in one."""
        words = self._tok.encode(last_part, add_special_tokens=False, split_special_tokens=True).word_ids
        start = len(ids) - words.count(words[-1]) if words else len(ids)

        def is_blank(position: int) -> bool:
            return not self._bytes_by_id[ids[position]].strip(b" \n\t")

        while 0 < start < len(ids) and is_blank(start) and is_blank(start - 1):
            start -= 1
        return ids[:start], self.decode_bytes(ids[start:])

    def _starting_with(self, prefix: bytes) -> Iterator[bytes]:
        tokens = self._sorted_tokens
        candidates = map(tokens.__getitem__, range(bisect_left(tokens, prefix), len(tokens)))
        return takewhile(lambda token: token.startswith(prefix), candidates)

    def _ids_that_cover(self, data: bytes, size: int) -> tuple[int, ...]:
        """The fewest of the first ids of `data` that hold `size` bytes."""
        try:
            ids = self.encode_ordinary(data.decode())
        except UnicodeDecodeError:
            ids = self._encode_single_piece(data)
        ends = list(accumulate(len(self._bytes_by_id[id_]) for id_ in ids))
        return tuple(ids[: bisect_left(ends, size) + 1])

    def _encode_bytes(self, text: bytes) -> list[int]:
        """The ids of bytes. From the piece in which they stop being UTF-8, they are merged as one piece."""
        try:
            return self.encode_ordinary(text.decode())
        except UnicodeDecodeError as error:
            valid, rest = text[: error.start].decode(), text[error.start :]
        ids, tail = self._without_tail(self.encode_ordinary(valid), valid)
        return ids + self._encode_single_piece(tail + rest)

    # Decoding

    def decode_bytes(self, tokens: Sequence[int]) -> bytes:
        """The bytes of these ids. An unknown id is a `KeyError`."""
        try:
            return b"".join(map(self._bytes_by_id.__getitem__, checked_ids(tokens)))
        except KeyError as error:
            raise UnknownToken(f"Invalid token for decoding: {error}") from None

    def decode(self, tokens: Sequence[int], errors: str = "replace") -> str:
        """The text of these ids. `errors` is as in `bytes.decode`, for bytes that are not UTF-8."""
        tokens = list(tokens) if isinstance(tokens, Iterator) else tokens  # it may be read twice
        # tokfw's compiled table serves, unless an id is not in it or some bytes may not be UTF-8.
        with contextlib.suppress(tokfw.InputError):
            if "\ufffd" not in (text := self._tok.decode(tokens, skip_special_tokens=False)):
                return text
        return self.decode_bytes(tokens).decode("utf-8", errors)

    def decode_single_token_bytes(self, token: int) -> bytes:
        """The bytes of one token, which may be special."""
        data = self._bytes_by_id.get(token)
        if data is None:
            raise UnknownToken(str(checked_ids([token])[0]))
        return data

    def decode_tokens_bytes(self, tokens: Sequence[int]) -> list[bytes]:
        """The bytes of each token."""
        return list(map(self.decode_single_token_bytes, tokens))

    def decode_with_offsets(self, tokens: Sequence[int]) -> tuple[str, list[int]]:
        """The text, which must be whole UTF-8, and the character in which each token starts."""
        pieces, offsets, begun = self.decode_tokens_bytes(tokens), [], 0
        for piece in pieces:
            offsets.append(max(begun - (piece[0] in _CONTINUATION_BYTES), 0))
            begun += len(piece.translate(None, _CONTINUATION_BYTES))
        return b"".join(pieces).decode(), offsets

    def decode_batch(
        self, batch: Iterable[Sequence[int]], *, errors: str = "replace", num_threads: int = 8
    ) -> list[str]:
        """The text of each list of ids. It takes one thread, whatever `num_threads` is."""
        return [self.decode(tokens, errors) for tokens in batch]

    def decode_bytes_batch(self, batch: Iterable[Sequence[int]], *, num_threads: int = 8) -> list[bytes]:
        """The bytes of each list of ids. It takes one thread, whatever `num_threads` is."""
        return list(map(self.decode_bytes, batch))

    def __reduce__(self) -> tuple[Any, ...]:
        ranks, special = self._mergeable_ranks, self._special_tokens
        make = functools.partial(
            Encoding, pat_str=self._pat_str, mergeable_ranks=ranks, special_tokens=special
        )
        return make, (self.name,)

    def __repr__(self) -> str:
        return f"<Encoding {self.name!r}>"


def _well_formed(text: object) -> str:
    """The text as tiktoken reads it: a surrogate pair is its character, and a lone surrogate is U+FFFD."""
    if not isinstance(text, str):
        raise WrongType(f"the text must be a str, not {text!r:.60}")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _tokenizer_of(ranks: Mapping[bytes, int], pattern: str) -> tokfw.Tokenizer:
    vocab = {to_alphabet(data): rank for data, rank in ranks.items()}
    model = {"type": "BPE", "vocab": vocab, "merges": specs.merges_of_ranks(vocab), "ignore_merges": True}
    if any(bytes([byte]) not in ranks for byte in range(256)):
        # With an unknown token that no vocabulary can have, a missing byte is an error and is not dropped.
        model["unk_token"] = "no token for this byte"
    # tiktoken drops the text that its pattern does not match.
    split = specs.split(specs.regex(to_oniguruma(pattern)), "Removed", invert=True)
    byte_level = specs.byte_level(trim_offsets=False, use_regex=False)
    pre_tokenizer = specs.sequence("pre_tokenizer", [split, byte_level])
    return tokfw.Tokenizer.from_spec({"model": model, "pre_tokenizer": pre_tokenizer, "decoder": byte_level})

"""Keeps a bounded sample of texts that pass by once, to measure tokenizers on."""

from collections.abc import Iterable, Iterator

from tokfw._errors import InputError
from tokfw._tokenizer import Tokenizer

_MOST_CHARACTERS = 2_000_000
_LONGEST_PART = 100_000


class Sample:
    """All the texts while they fit, then every second, every fourth and so on. Long ones count in parts."""

    def __init__(self) -> None:
        self.documents = self.size = 0
        self._parts: list[str] = []
        self._seen = self._characters = 0
        self._step = 1

    def watch(self, texts: Iterable[str]) -> Iterator[str]:
        for text in texts:
            self.documents += 1
            for start in range(0, len(text), _LONGEST_PART):
                self._offer(text[start : start + _LONGEST_PART])
            yield text

    def _offer(self, part: str) -> None:
        self.size += len(part.encode())
        if self._seen % self._step == 0:
            self._parts.append(part)
            self._characters += len(part)
        self._seen += 1
        if self._characters > _MOST_CHARACTERS:
            self._parts, self._step = self._parts[::2], 2 * self._step
            self._characters = sum(map(len, self._parts))

    def bytes_per_token(self, tok: Tokenizer) -> float | None:
        """None for a tokenizer that cannot encode the sample, such as one that is yet to be trained."""
        if not tok.model.get_vocab():
            return None
        try:
            ids, _ = tok.encode_batch_flat(self._parts, add_special_tokens=False)
        except InputError:
            return None
        return sum(len(part.encode()) for part in self._parts) / len(ids) if ids else None

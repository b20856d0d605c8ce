"""How a call lays out its tokens: the template, truncation and padding. It deals in lengths alone."""

import sys
from collections.abc import Callable, Sequence

from tokfw._components import PostProcessor, Slot, Special
from tokfw._display import counted
from tokfw._encoding.templates import Template, sequences_in, template_of
from tokfw._encoding.truncation import Windows, cut
from tokfw._errors import InputError
from tokfw._lazy import lazy
from tokfw._options import Padding, Truncation, padded_length


class Layout:
    """`template` is the call's own, or None for the post-processor's."""

    def __init__(
        self,
        processor: PostProcessor | None,
        template: Template | None,
        add_special: bool,
        truncation: Truncation | None,
        padding: Padding | None,
        pad_token_of: Callable[[Padding], Special],
    ) -> None:
        if template is None:
            templates = {1: template_of(processor, pair=False), 2: template_of(processor, pair=True)}
        else:
            templates = {len(sequences_in(template)): template}
        # By the number of sequences: the template, and how many tokens it adds.
        self.templates = {
            count: tuple(part for part in parts if add_special or isinstance(part, Slot))
            for count, parts in templates.items()
        }
        self.added = {
            count: sum(isinstance(part, Special) for part in parts) for count, parts in self.templates.items()
        }
        self.has_template = processor is not None or template is not None
        self.truncation, self.padding, self._pad_token_of = truncation, padding, pad_token_of
        self.cuts_left = truncation is not None and truncation.direction == "left"
        self.pads_left = padding is not None and padding.direction == "left"
        if truncation and 1 in templates and 0 <= self.room(1) < truncation.stride:
            # No long text could be cut with this stride. Say so now, and not when the first one comes.
            too_long = [truncation.max_length + 1]
            cut(too_long, Truncation(truncation.max_length, truncation.stride), self.added[1])

    @lazy
    def pad_token(self) -> Special:
        """Looked up when padding is first needed, since only then is it an error to have no pad token."""
        assert self.padding is not None
        return self._pad_token_of(self.padding)

    def check_count(self, count: int) -> None:
        """Refuses a number of sequences that no template takes."""
        if count in self.templates:
            return
        if len(self.templates) > 1:
            raise InputError(
                f"the tokenizer's template takes one sequence or two, not {count}. "
                "Pass a template= that has a Slot for each."
            )
        slots = counted(max(self.templates), "sequence")
        raise InputError(f"the template has slots for {slots}, and the input has {count}")

    def room(self, count: int) -> int:
        """How many tokens `count` sequences may have together."""
        most = sys.maxsize // 2  # more than any text has, and small enough for compiled code to add to
        return min(self.truncation.max_length - self.added[count], most) if self.truncation else most

    def tokens_needed(self, count: int) -> int | None:
        """How many of a sequence's first tokens tell what it keeps, and whether it is cut. None means all."""
        return None if self.truncation is None or self.cuts_left else max(self.room(count), 0) + 1

    def needs_true_lengths(self, too_long: Sequence[bool]) -> bool:
        """Whether the sequences must be read to their ends after all, given which exceed the room alone.

        If two do, the longer one gets the odd token. If one does that the strategy may not cut, the error
        gives its length.
        """
        assert self.truncation is not None
        target = {"only_first": 0, "only_second": 1}.get(self.truncation.strategy)
        overlong = [sequence for sequence, exceeds in enumerate(too_long) if exceeds]
        return len(overlong) > 1 or (target is not None and overlong not in ([], [target]))

    def cut(self, lengths: Sequence[int]) -> list[Windows]:
        return cut(lengths, self.truncation, self.added[len(lengths)])

    def padded_length(self, longest: int) -> int:
        """The length that padding fills up to, in a batch whose longest item has this one."""
        return padded_length(self.padding, longest) if self.padding else 0

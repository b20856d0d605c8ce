"""What each stage of a tokenizer makes of a text."""

from collections.abc import Iterator

import attrs

from tokfw._display import escaped, quoted_with_ids
from tokfw._inputs import as_text
from tokfw._pipeline.matcher import Matcher
from tokfw._pipeline.pipeline import TextPass, Word
from tokfw._tokenizer import Tokenizer, check_tokenizer
from tokfw.sequences import members

__all__ = ["Explanation", "Stage", "explain"]


@attrs.frozen
class Stage:
    """The text after one component, as `pieces`. `ids` has an id for each piece that is a token by now.

    `kind` is "input", "added_tokens" or the component's slot, and `name` is its type.
    """

    kind: str
    name: str
    pieces: list[str]
    ids: list[int | None]


@attrs.frozen(repr=False)
class Explanation:
    """The stages in order, and the ids that they lead to. It prints as a table."""

    stages: list[Stage]
    ids: list[int]

    def __repr__(self) -> str:
        kinds = max(len(stage.kind) for stage in self.stages)
        names = max(len(escaped(stage.name)) for stage in self.stages)
        return "\n".join(
            f"{stage.kind:{kinds}}  {escaped(stage.name):{names}}  "
            + (quoted_with_ids(stage.pieces, stage.ids) or "(nothing)")
            for stage in self.stages
        )


def explain(
    tok: Tokenizer, text: str, *, add_special_tokens: bool = True, split_special_tokens: bool | None = None
) -> Explanation:
    """The text after each component, from the input to the ids and back through the decoders.

    A search for added tokens is listed only if it finds one. Truncation and padding do not apply.
    """
    check_tokenizer(tok)
    if split_special_tokens is None:
        split_special_tokens = tok.split_special_tokens
    encoding = tok.encode(
        as_text(text, "the text"),
        add_special_tokens=add_special_tokens,
        split_special_tokens=split_special_tokens,
        truncation=None,
        padding=None,
    )
    tokens, ids = encoding.tokens, encoding.ids
    own = [i for i, from_template in enumerate(encoding.special_tokens_mask) if not from_template]
    stages = [Stage("input", "", [text], [None]), *_before_model(tok, text, split_special_tokens)]
    stages.append(Stage("model", tok.model.type_name, [tokens[i] for i in own], [ids[i] for i in own]))
    if processors := [processor.type_name for processor in members(tok.post_processor)]:
        stages.append(Stage("post_processor", " + ".join(processors), tokens, list(ids)))
    return Explanation([*stages, *_decoders(tok, ids)], ids)


def _before_model(tok: Tokenizer, text: str, split_special: bool) -> Iterator[Stage]:
    pipeline, found = tok._pipeline, 0
    for count, stage in enumerate(pipeline.stages, 1):
        # What a stage does can depend on the whole run of those before it, so each prefix runs anew.
        words = list(pipeline.words(text, TextPass(split_special), pipeline.stages[:count]))
        if not isinstance(stage, Matcher):
            yield _stage(stage.component.kind, stage.component.type_name, words)
        elif (added := sum(word.added_id is not None for word in words)) > found:
            found = added
            yield _stage("added_tokens", "raw" if count == 1 else "normalized", words)


def _stage(kind: str, name: str, words: list[Word]) -> Stage:
    return Stage(kind, name, [word.piece.text for word in words], [word.added_id for word in words])


def _decoders(tok: Tokenizer, ids: list[int]) -> Iterator[Stage]:
    decoding = tok._detokenizer
    segments = list(decoding.segments(ids, tok.strip_segment_space))
    decoders = list(members(tok.decoder))
    for count, decoder in enumerate(decoders, 1):
        text = "".join(decoding.text(tokens, decoders[:count]) for tokens in segments)
        yield Stage("decoder", decoder.type_name, [text], [None])

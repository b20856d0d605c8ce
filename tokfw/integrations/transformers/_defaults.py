"""The settings that transformers keeps in a class for each model family, read off a tokenizer."""

from typing import Any

from tokfw._components import Special
from tokfw._encoder import template_of
from tokfw._tokenizer import Tokenizer

# Only a special token is taken for a role, and only for one that the tokenizer leaves open.
_USUAL_SPELLINGS = {
    "bos_token": ("<s>", "<bos>"),
    "eos_token": ("</s>", "<eos>"),
    "unk_token": ("[UNK]", "<unk>"),
    "pad_token": ("[PAD]", "<pad>"),
    "mask_token": ("[MASK]", "<mask>"),
}


def defaults_of(tok: Tokenizer) -> dict[str, Any]:
    """Keywords for `PreTrainedTokenizerBase`."""
    special = dict.fromkeys(token.content for token in tok.added_tokens if token.special)
    roles: dict[str, str | None] = {
        role: getattr(tok, role, None) or next(filter(special.__contains__, spellings), None)
        for role, spellings in _USUAL_SPELLINGS.items()
    }
    if tok.pad_token_id is not None and tok.pad_token is None:
        roles["pad_token"] = tok.id_to_token(tok.pad_token_id)
    # An encoder such as BERT has a token at each end, and only such a model takes type ids.
    first, *_, last = 2 * template_of(tok.post_processor, pair=False)
    ends = [part.token for part in (first, last) if isinstance(part, Special) and part.token in special]
    roles["cls_token"], roles["sep_token"] = ends if len(ends) == 2 else (None, None)
    typed = len(ends) == 2 and any(part.type_id for part in template_of(tok.post_processor, pair=True))
    template = tok.chat_template
    return {
        **roles,
        "extra_special_tokens": [token for token in special if token not in roles.values()],
        "model_input_names": ["input_ids", *["token_type_ids"] * typed, "attention_mask"],
        "model_max_length": tok.truncation and tok.truncation.max_length,
        "truncation_side": tok.truncation.direction if tok.truncation else "right",
        "padding_side": tok.padding.direction if tok.padding else "right",
        "chat_template": template if template is None or isinstance(template, str) else dict(template),
        # Listed so that `save_pretrained` writes their values.
        "clean_up_tokenization_spaces": False,
        "split_special_tokens": False,
        "strip_segment_space": tok.strip_segment_space,
    }

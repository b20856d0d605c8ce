"""RoBERTa's post-processor, which CLIP and MPNet have too."""

from tokfw import specs
from tokfw.families import Family
from tokfw.specs import Spec


def set_roberta_template(
    family: Family, spec: Spec, first: str, last: str, *, trim_offsets: bool, add_prefix_space: bool = False
) -> None:
    """`first` and `last` are the roles of the tokens at the two ends of a text."""
    ids, cls, sep = specs.token_ids(spec), family.token(first), family.token(last)
    options = {"trim_offsets": trim_offsets, "add_prefix_space": add_prefix_space}
    spec["post_processor"] = {
        "type": "RobertaProcessing",
        "cls": [cls, ids[cls]],
        "sep": [sep, ids[sep]],
        **options,
    }

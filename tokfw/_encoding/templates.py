"""Checks templates: those of post-processors, and one that is given for a call."""

from collections.abc import Iterable

from tokfw._components import PostProcessor, Slot, Special
from tokfw._errors import InputError, PluginError, warn
from tokfw._inputs import as_list
from tokfw._pipeline.vocabulary import Vocabulary

Template = tuple[Special | Slot, ...]


def template_of(processor: PostProcessor | None, pair: bool) -> Template:
    """The post-processor's template for one sequence or for a pair."""
    template = tuple((processor or PostProcessor()).template(pair))
    for part in template:
        if not _is_sound(part) or (isinstance(part, Slot) and part.sequence > pair):
            raise PluginError(f"{type(processor).__name__}.template(pair={pair}) holds {part!r:.60}")
    return template


def as_template(value: object) -> Template:
    """A call's `template=`. Its slots must be numbered 0, 1, 2 and so on, so that no text is left out."""
    template = tuple(as_list(value, "template"))
    for part in template:
        if not _is_sound(part):
            raise InputError(
                f"template holds {part!r:.60}. Its parts are tokfw.Special(id, token, type_id) "
                "and tokfw.Slot(sequence, type_id), with plain ints of 0 or more."
            )
    numbers = set(sequences_in(template))
    missing = next(number for number in range(len(numbers) + 1) if number not in numbers)
    if missing < len(numbers) or not numbers:
        raise InputError(f"template has no Slot({missing}), so that sequence would be left out")
    return template


def sequences_in(template: Template) -> list[int]:
    """The numbers of the sequences that a template holds, in its order."""
    return list(dict.fromkeys(part.sequence for part in template if isinstance(part, Slot)))


def check_ids(template: Template, vocabulary: Vocabulary) -> None:
    """Refuses a call's template whose ids are not those of its tokens."""
    for part in template:
        if isinstance(part, Special) and (fault := _mismatch(part, vocabulary)):
            raise InputError(fault)


def warn_of_moved_tokens(processor: PostProcessor | None, vocabulary: Vocabulary) -> None:
    """Warns if a token of the post-processor has another id in the vocabulary.

    A token that the vocabulary lacks is no fault here, since a template may bring its own.
    """
    specials = (part for part in _specials_of(processor, vocabulary) if vocabulary.id(part.token) is not None)
    _warn_of_first_mismatch(specials, vocabulary)


def warn_of_lost_tokens(processor: PostProcessor | None, old: Vocabulary, new: Vocabulary) -> None:
    """Warns if a token of the post-processor was in the old vocabulary, and is not in the new one."""
    missing = (part for part in _specials_of(processor, new) if new.id(part.token) is None)
    _warn_of_first_mismatch((part for part in missing if old.id(part.token) is not None), new)


def _specials_of(processor: PostProcessor | None, vocabulary: Vocabulary) -> list[Special]:
    # An empty model is about to be trained, and training gives the template its ids.
    if processor is None or not vocabulary.model_ids:
        return []
    try:
        parts = template_of(processor, pair=False) + template_of(processor, pair=True)
    except PluginError:  # the first call that encodes reports this
        return []
    return [part for part in parts if isinstance(part, Special)]


def _warn_of_first_mismatch(specials: Iterable[Special], vocabulary: Vocabulary) -> None:
    for special in specials:
        if fault := _mismatch(special, vocabulary):
            # tokenizers uses the template's id too, and a model may have been trained with it.
            warn(
                f"{fault}. The template's id is used as it stands. To correct it, replace the post_processor."
            )
            return


def _mismatch(special: Special, vocabulary: Vocabulary) -> str | None:
    """What is wrong with a special token's id, if anything."""
    own_id = vocabulary.id(special.token)
    if own_id == special.id or (owner := vocabulary.token(special.id)) == special.token:
        return None
    start = f"the template gives {special.token!r:.60} the id {special.id}"
    if own_id is not None:
        return f"{start}, but its id in the vocabulary is {own_id}"
    if owner is not None:
        return f"{start}, but that is the id of {owner!r:.60}"
    return f"{start}, but the vocabulary has neither"


def _is_sound(part: object) -> bool:
    if isinstance(part, Special):
        return _is_uint32(part.id) and isinstance(part.token, str) and _is_uint32(part.type_id)
    return isinstance(part, Slot) and _is_uint32(part.sequence) and _is_uint32(part.type_id)


def _is_uint32(number: object) -> bool:
    return type(number) is int and 0 <= number < 1 << 32

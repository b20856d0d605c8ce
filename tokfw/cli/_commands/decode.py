import json
import re
import sys

import click

import tokfw
from tokfw.cli._options import json_option, with_tokenizer
from tokfw.cli._streams import print_json, text_or_input


def _ids_in(text: str) -> list[int]:
    """Takes what `encode` prints, with or without --json, and lists such as [1, 2]."""
    if text.lstrip().startswith("{"):
        try:
            ids = json.loads(text).get("ids")
        except (ValueError, RecursionError):
            ids = None
        if not isinstance(ids, list):
            raise tokfw.InputError('the input starts like JSON, but is no object with a list of "ids"')
        return ids
    words = re.findall(r"[^\s,]+", text.strip().removeprefix("[").removesuffix("]"))
    for position, word in enumerate(words):
        if not re.fullmatch(r"-?[0-9]{1,30}", word):
            raise tokfw.InputError(f"the id at position {position} must be a whole number, not {word!r:.40}")
    return list(map(int, words))


# So that -1 is an id outside the vocabulary, and not an unknown option.
@click.command("decode", context_settings={"ignore_unknown_options": True})
@with_tokenizer
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--keep-special-tokens", is_flag=True, help="Print special tokens too.")
@click.option("--skip-unknown-ids", is_flag=True, help="Leave out ids that are not in the vocabulary.")
@json_option
def command(
    tok: tokfw.Tokenizer,
    ids: tuple[str, ...],
    keep_special_tokens: bool,
    skip_unknown_ids: bool,
    as_json: bool,
) -> None:
    """Print the text of the IDs, or of those on standard input.

    Into a pipe or a file, the text goes as it is, with no newline added.
    """
    for word in ids:
        if re.match(r"-\D", word):
            raise click.NoSuchOption(word)
    numbers = _ids_in(text_or_input(" ".join(ids) if ids and ids != ("-",) else None))
    text = tok.decode(numbers, not keep_special_tokens, skip_unknown_ids=skip_unknown_ids)
    if as_json:
        print_json({"text": text})
    else:
        sys.stdout.write(text + "\n" * (sys.stdout.isatty() and not text.endswith("\n")))

from typing import TYPE_CHECKING, Any

import click

import tokfw
from tokfw._errors import warn
from tokfw.cli._chat import chat_options, encoded_chat
from tokfw.cli._options import encoding_option, json_option, special_token_options, with_tokenizer
from tokfw.cli._streams import print_json, text_or_input

if TYPE_CHECKING:
    from tokfw.chat import ChatEncoding


@click.command("encode")
@with_tokenizer
@click.argument("text", required=False)
@special_token_options
@chat_options
@encoding_option
@json_option
def command(
    tok: tokfw.Tokenizer, text: str | None, encoding: str | None, as_json: bool, **options: Any
) -> None:
    """Print the ids of TEXT, or of standard input.

    The whole text is encoded: truncation and padding that the tokenizer's file asks for do not apply.

    With --chat, TEXT is JSON or the name of a JSON file. It holds a list of messages, or an object with
    "messages" and the template's variables, such as "tools".
    """
    if (chat := encoded_chat(tok, text, encoding, options)) is not None:
        _print_chat(tok, chat, as_json)
        return
    encoded = tok.encode(text_or_input(text, encoding), truncation=None, padding=None, **options)
    if as_json:
        print_json({"ids": encoded.ids, "tokens": encoded.tokens, "offsets": encoded.offsets})
    else:
        click.echo(" ".join(map(str, encoded.ids)))


def _print_chat(tok: tokfw.Tokenizer, encoded: "ChatEncoding", as_json: bool) -> None:
    if not as_json:
        click.echo(" ".join(map(str, encoded.ids)))
        return
    try:
        mask = encoded.assistant_mask
    except tokfw.InputError as error:
        warn(str(error))
        mask = None
    tokens = list(map(tok.id_to_token, encoded.ids))
    print_json({"ids": encoded.ids, "tokens": tokens, "text": encoded.text, "assistant_mask": mask})

import os
from typing import Any

import click

import tokfw
from tokfw._errors import warn
from tokfw.cli._options import encoding_option, json_option, special_token_options, with_tokenizer
from tokfw.cli._streams import file_text, print_json, template_text, text_or_input
from tokfw.files import parse_json

_CHAT_ONLY = ("add_generation_prompt", "template", "trust_content")


@click.command("encode")
@with_tokenizer
@click.argument("text", required=False)
@special_token_options
@click.option("--chat", is_flag=True, help="Read messages in JSON, and frame them with the chat template.")
@click.option("--add-generation-prompt", is_flag=True, help="With --chat: open the assistant's turn.")
@click.option("--template", metavar="TEMPLATE", help="With --chat: a file, Jinja text, or a name: chatml.")
@click.option("--trust-content", is_flag=True, help="With --chat: read markers in messages as markers.")
@encoding_option
@json_option
def command(
    tok: tokfw.Tokenizer, text: str | None, chat: bool, encoding: str | None, as_json: bool, **options: Any
) -> None:
    """Print the ids of TEXT, or of standard input.

    The whole text is encoded: truncation and padding that the tokenizer's file asks for do not apply.

    With --chat, TEXT is JSON or the name of a JSON file. It holds a list of messages, or an object with
    "messages" and the template's variables, such as "tools".
    """
    chat_options = {name: options.pop(name) for name in _CHAT_ONLY}
    if chat:
        if options["split_special_tokens"] or not options["add_special_tokens"]:
            raise click.UsageError(
                "--no-special-tokens and --split-special-tokens do not go with --chat, "
                "where the chat template alone writes special tokens"
            )
        _print_chat(tok, text, encoding, as_json, **chat_options)
        return
    for name, value in chat_options.items():
        if value not in (None, False):
            raise click.UsageError(f"--{name.replace('_', '-')} needs --chat")
    encoded = tok.encode(text_or_input(text, encoding), truncation=None, padding=None, **options)
    if as_json:
        print_json({"ids": encoded.ids, "tokens": encoded.tokens, "offsets": encoded.offsets})
    else:
        click.echo(" ".join(map(str, encoded.ids)))


def _print_chat(
    tok: tokfw.Tokenizer,
    text: str | None,
    encoding: str | None,
    as_json: bool,
    add_generation_prompt: bool,
    template: str | None,
    trust_content: bool,
) -> None:
    from tokfw.chat import Chat

    chat = Chat(tok, template_text(template, encoding), trust_content)
    arguments = _conversation(text, encoding)
    if add_generation_prompt:
        arguments["add_generation_prompt"] = True
    encoded = chat.encode(**arguments)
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


def _conversation(text: str | None, encoding: str | None) -> dict[str, Any]:
    """The arguments of `Chat.encode`."""
    if text is not None and text.lstrip().startswith(("[", "{")) and not os.path.isfile(text):
        where = "TEXT"
    elif text in (None, "-"):
        where, text = "standard input", file_text("-", encoding)
    elif text and os.path.exists(text):
        where, text = text, file_text(text, encoding)
    else:
        raise tokfw.InputError(
            f"with --chat, TEXT is JSON or the name of a file, and {text!r:.60} is neither"
        )
    value = parse_json(text, where) if text.strip() else None
    if isinstance(value, list):
        return {"messages": value}
    if not isinstance(value, dict) or "messages" not in value:
        raise tokfw.InputError(
            f'{where} must hold a list of messages, such as [{{"role": "user", "content": "Hi"}}], '
            'or an object with such a list as "messages"'
        )
    return value

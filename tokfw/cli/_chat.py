"""The option --chat, with which a command reads messages in the place of a text."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

import tokfw
from tokfw.cli._streams import file_text, template_text
from tokfw.files import parse_json

if TYPE_CHECKING:
    from tokfw.chat import ChatEncoding

_Command = TypeVar("_Command", bound=Callable[..., Any])

_OPTIONS = [
    click.option(
        "--chat", is_flag=True, help="Read messages in JSON, and frame them with the chat template."
    ),
    click.option("--add-generation-prompt", is_flag=True, help="With --chat: open the assistant's turn."),
    click.option(
        "--template", metavar="TEMPLATE", help="With --chat: a file, Jinja text, or a name: chatml."
    ),
    click.option("--trust-content", is_flag=True, help="With --chat: read markers in messages as markers."),
]


def chat_options(command: _Command) -> _Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def encoded_chat(
    tok: tokfw.Tokenizer, text: str | None, encoding: str | None, options: dict[str, Any]
) -> "ChatEncoding | None":
    """The conversation that TEXT gives, or None without --chat. It takes its own options out of `options`."""
    own = {name: options.pop(name) for name in ("add_generation_prompt", "template", "trust_content")}
    if not options.pop("chat"):
        for name, value in own.items():
            if value not in (None, False):
                raise click.UsageError(f"--{name.replace('_', '-')} needs --chat")
        return None
    if options["split_special_tokens"] or not options["add_special_tokens"]:
        raise click.UsageError(
            "--no-special-tokens and --split-special-tokens do not go with --chat, "
            "where the chat template alone writes special tokens"
        )
    from tokfw.chat import Chat

    chat = Chat(tok, template_text(own["template"], encoding), own["trust_content"])
    arguments = _conversation(text, encoding)
    if own["add_generation_prompt"]:
        arguments["add_generation_prompt"] = True
    return chat.encode(**arguments)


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

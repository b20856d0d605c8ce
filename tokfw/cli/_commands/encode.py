import click

import tokfw
from tokfw.cli._sources import json_option, print_json, text_or_input, with_tokenizer


@click.command("encode")
@with_tokenizer
@click.argument("text", required=False)
@click.option("--no-special-tokens", is_flag=True, help="Leave out the template's tokens, such as [CLS].")
@click.option("--split-special-tokens", is_flag=True, help="Read special tokens in the text as plain text.")
@json_option
def command(
    tok: tokfw.Tokenizer, text: str | None, no_special_tokens: bool, split_special_tokens: bool, as_json: bool
) -> None:
    """Print the ids of TEXT, or of standard input.

    The whole text is encoded: truncation and padding that the tokenizer's file asks for do not apply.
    """
    encoding = tok.encode(
        text_or_input(text),
        add_special_tokens=not no_special_tokens,
        split_special_tokens=split_special_tokens,
        truncation=None,
        padding=None,
    )
    if as_json:
        print_json({"ids": encoding.ids, "tokens": encoding.tokens, "offsets": encoding.offsets})
    else:
        click.echo(" ".join(map(str, encoding.ids)))

import attrs
import click

import tokfw
from tokfw.cli._options import encoding_option, json_option, special_token_options, with_tokenizer
from tokfw.cli._streams import print_json, text_or_input
from tokfw.explaining import explain


@click.command("explain")
@with_tokenizer
@click.argument("text", required=False)
@special_token_options
@encoding_option
@json_option
def command(
    tok: tokfw.Tokenizer, text: str | None, encoding: str | None, as_json: bool, **options: bool
) -> None:
    """Print what each component makes of TEXT, or of standard input.

    Each line has a slot, the component in it, and the pieces that it leaves. A piece that is a token
    has its id after "=".
    """
    explanation = explain(tok, text_or_input(text, encoding), **options)
    if as_json:
        print_json(attrs.asdict(explanation))
    else:
        click.echo(explanation)

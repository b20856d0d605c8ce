from collections.abc import Iterable
from typing import Any

import click

import tokfw
from tokfw.cli._learning import inputs_argument, output_option, print_report, reading, report_of
from tokfw.cli._options import document_options, json_option, with_tokenizer
from tokfw.cli._output import check_writable, save
from tokfw.cli._sample import Sample
from tokfw.cli._streams import print_json
from tokfw.training import extend, train

_TRAINING_OPTIONS = ("whole_words", "character_coverage", "min_frequency", "max_token_length")


@click.command("train")
@with_tokenizer
@inputs_argument
@click.option(
    "--vocab-size",
    required=True,
    type=int,
    metavar="N",
    help="How many tokens the result has in all, with --extend too.",
)
@output_option
@click.option("--extend", "extends", is_flag=True, help="Keep every id of SOURCE, a BPE, and add tokens.")
@click.option("--special", multiple=True, metavar="TOKEN", help="A special token to add. Can be repeated.")
@click.option("--whole-words", is_flag=True, help="Let tokens span the spaces that no pre-tokenizer cuts at.")
@click.option(
    "--character-coverage",
    type=float,
    default=1.0,
    metavar="SHARE",
    help="The share of the text that the alphabet covers, such as 0.9995. The default is all.",
)
@click.option(
    "--min-frequency", type=int, default=1, metavar="N", help="Learn no token that occurs less often."
)
@click.option("--max-token-length", type=int, metavar="N", help="Learn no token with more characters.")
@document_options
@json_option
def command(
    tok: tokfw.Tokenizer,
    vocab_size: int,
    output: str,
    extends: bool,
    special: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Learn a vocabulary for the pipeline of SOURCE, or extend the one it has.

    INPUT is a file, a folder, a glob, a URL or - for standard input, in any format that `tokfw corpus` reads.
    A plain text file is read whole, so give --lines for a large one.

    Bytes per token are measured on the input, or on an even sample if it exceeds 2 million characters.
    """
    check_writable(output)
    training = {name: options.pop(name) for name in _TRAINING_OPTIONS}
    sample = Sample()
    with reading(sample, options, "Learning tokens") as texts:
        new = (_extended if extends else train)(tok, texts, vocab_size, special, **training)
    save(new, output)
    report = report_of(tok, new, sample, output)
    if as_json:
        print_json(report)
    else:
        print_report(report)


def _extended(
    tok: tokfw.Tokenizer, texts: Iterable[str], vocab_size: int, special: Iterable[str], **options: Any
) -> tokfw.Tokenizer:
    present = {token.content for token in tok.added_tokens}
    if new := [tokfw.AddedToken(token, special=True) for token in special if token not in present]:
        tok = tok.with_added_tokens(new)
    if vocab_size <= tok.vocab_size:
        raise tokfw.InputError(
            f"--vocab-size {vocab_size} leaves no room: it counts the {tok.vocab_size} tokens that stay too. "
            f"For 1000 new ones, give {tok.vocab_size + 1000}."
        )
    return extend(tok, texts, vocab_size - tok.vocab_size, **options)

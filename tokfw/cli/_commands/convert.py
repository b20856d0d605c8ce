import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple

import click

import tokfw
from tokfw._options import ROLES
from tokfw._storage.finding import suffixes
from tokfw._storage.loading import as_path
from tokfw._storage.saving import formats, means_folder
from tokfw.cli._options import json_option, with_tokenizer
from tokfw.cli._probe import ids_or_none, probes
from tokfw.cli._streams import print_json

_ADDED_TOKENS_PROBED = 24


class _Comparison(NamedTuple):
    """How many texts were compared, and those on which the copy is not the original."""

    texts: int
    other_ids: list[str]
    other_decoding: list[str]


@click.command("convert")
@with_tokenizer
@click.argument("output")
@click.option(
    "--format",
    "format_",
    metavar="FORMAT",
    help="A format that a plugin writes. The default follows OUTPUT's suffix, and is otherwise json.",
)
@json_option
def command(tok: tokfw.Tokenizer, output: str, format_: str | None, as_json: bool) -> None:
    """Write the tokenizer to OUTPUT in another format.

    The result is loaded again and compared with SOURCE on built-in texts. Each thing that the format
    cannot hold is a warning. If no such loss accounts for other ids, nothing is written.

    If OUTPUT is a folder, or ends in "/", side files keep the role tokens and the chat template.
    """
    path = as_path(output, "OUTPUT")
    into_folder = means_folder(output)
    format_ = format_ or ("json" if into_folder else _format_of(path))
    with tempfile.TemporaryDirectory() as scratch:
        trial = Path(scratch) if into_folder else Path(scratch, path.name)
        losses = _save(tok, trial, format_)
        copy = _load_again(trial, format_)
        comparison = _compare(tok, copy)
        _refuse_unless_explained(comparison, losses, format_)
    # Saving again, in place of a copy, tells of older files in a folder that outrank the new ones.
    losses = _save(tok, output, format_)
    losses += _roles_gained(tok, copy)
    if as_json:
        print_json({"output": output, "format": format_, "losses": losses, **comparison._asdict()})
    else:
        _print_report(f"Wrote {output} as {format_}.", losses, comparison)


def _format_of(path: Path) -> str:
    suffix, written = path.suffix.lower(), formats()
    fitting = [format_ for format_ in written if written[format_] == suffix]
    if not fitting and suffix in suffixes():
        others = " or ".join(sorted(set(written.values())))
        raise tokfw.InputError(f"tokfw reads {suffix} files, but cannot write them. End OUTPUT in {others}.")
    return fitting[0] if fitting else "json"


def _save(tok: tokfw.Tokenizer, target: Path | str, format_: str) -> list[str]:
    """Saves, and returns what was lost."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        tok.save(target, format_)
    return list(dict.fromkeys(str(w.message) for w in caught or () if w.category is tokfw.TokfwWarning))


def _load_again(path: Path, format_: str) -> tokfw.Tokenizer:
    try:
        with warnings.catch_warnings(action="ignore", category=tokfw.TokfwWarning):
            return tokfw.Tokenizer.from_file(path)
    except tokfw.LoadError as error:
        fault = str(error).removeprefix(str(path)).lstrip(": ")
        raise tokfw.InputError(
            f"nothing was written, as the {format_} form does not load: {fault}"
        ) from error


def _roles_gained(original: tokfw.Tokenizer, copy: tokfw.Tokenizer) -> list[str]:
    """A format may have a default for a role that is left out, even an ordinary token such as ","."""
    gained = [
        f"{role} is now {getattr(copy, role)!r}"
        for role in ROLES
        if getattr(original, f"{role}_id") is None and getattr(copy, role) is not None
    ]
    cure = "A model's folder names more roles than its tokenizer's own file does."
    return (
        [f"the format fills in roles that SOURCE leaves open: {', '.join(gained)}. {cure}"] if gained else []
    )


def _compare(original: tokfw.Tokenizer, copy: tokfw.Tokenizer) -> _Comparison:
    if not original.model.cacheable:  # its ids are random
        return _Comparison(0, [], [])
    added = original.added_tokens
    texts = probes(added[:: len(added) // _ADDED_TOKENS_PROBED + 1])
    comparison = _Comparison(len(texts), [], [])
    for text in texts:
        ids = ids_or_none(original, text)
        if ids != ids_or_none(copy, text):
            comparison.other_ids.append(text)
        elif ids and original.decode(ids, skip_unknown_ids=True) != copy.decode(ids, skip_unknown_ids=True):
            comparison.other_decoding.append(text)
    return comparison


def _refuse_unless_explained(comparison: _Comparison, losses: list[str], format_: str) -> None:
    """A loss that a writer only warns of is small, so it cannot account for most of the texts."""
    if len(comparison.other_ids) > (comparison.texts // 2 if losses else 0):
        raise tokfw.InputError(
            f"nothing was written: as {format_}, the tokenizer gives other ids for "
            f"{_share(comparison.other_ids, comparison)}. Try another format."
            + "".join(f"\n  {loss}" for loss in losses)
        )


def _share(texts: list[str], comparison: _Comparison) -> str:
    return f"{len(texts)} of {comparison.texts} probe texts, such as {min(texts, key=len)!r:.80}"


def _print_report(heading: str, losses: list[str], comparison: _Comparison) -> None:
    for loss in losses:
        click.echo(f"Warning: {loss}", err=True)
    click.echo(heading)
    if not comparison.texts:
        click.echo("It loads again. Its ids are random, so they were not compared.")
    elif comparison.other_ids:
        click.echo(f"Loaded again, it gives other ids for {_share(comparison.other_ids, comparison)}.")
    else:
        click.echo(f"Loaded again, it gives the same ids for all {comparison.texts} probe texts.")
    if comparison.other_decoding:
        click.echo(f"The same ids decode to other text for {_share(comparison.other_decoding, comparison)}.")

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import click

import tokfw
from tokfw._display import counted, escaped, quoted, quoted_with_ids
from tokfw.cli._diff.parts import Difference, Tokens, pipeline_differences, vocabulary_differences
from tokfw.cli._diff.texts import Side, Trial, probe_texts, token_texts, try_texts
from tokfw.cli._options import encoding_option, json_option, load_each, load_options
from tokfw.cli._streams import file_text, print_json, with_globs_expanded

_WAYS = {"only_a": "only in A", "only_b": "only in B", "other_id": "with another id"}


def _trials(
    a: tokfw.Tokenizer, b: tokfw.Tokenizer, files: Sequence[str], encoding: str | None, same_tokens: bool
) -> dict[str, Trial]:
    """Ever wider searches, until one finds other ids."""
    searches = {"files": ((name, file_text(name, encoding)) for name in files)} if files else {}
    trials = {}
    every_token = {"every_token": token_texts(a)} if same_tokens and a.model != b.model else {}
    for kind, texts in {**searches, "probe": probe_texts(a, b), **every_token}.items():
        if kind in every_token and sys.stderr.isatty():
            click.echo(f"Trying each of {counted(a.vocab_size, 'token')}...", err=True)
        trials[kind] = try_texts(a, b, texts)
        if trials[kind].other_ids:
            break
    return trials


def _load_both(sources: tuple[str, str], options: dict[str, Any]) -> list[tokfw.Tokenizer]:
    loaded = load_each(sources, options)
    for source, tok in zip(sources, loaded, strict=True):
        if tok._pipeline.is_random:
            raise tokfw.InputError(
                f"{source} gives random ids, as with BPE dropout, so it cannot be compared"
            )
    return loaded


@click.command("diff")
@click.argument("sources", nargs=2, metavar="SOURCE SOURCE")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@load_options
@click.option("--strict", is_flag=True, help="Exit with 1 on any difference that is listed.")
@encoding_option
@json_option
def command(
    sources: tuple[str, str],
    files: tuple[str, ...],
    strict: bool,
    encoding: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Compare two tokenizers: pipeline, vocabulary, and ids on each FILE and on built-in texts.

    Where ids differ, it shows the first place and the stage at which the two part.

    The exit status is 1 if they differ in ids, decoded text, vocabulary or a setting. A pipeline that is
    only spelt differently is listed but does not count, and nor does a role or chat template that one lacks.
    """
    a, b = _load_both(sources, options)
    pipeline, vocabulary = list(pipeline_differences(a, b)), vocabulary_differences(a, b)
    same_tokens = not any(tokens.total for tokens in vocabulary.values())
    trials = _trials(a, b, with_globs_expanded(files), encoding, same_tokens)
    same = same_tokens and all(trial.first is None for trial in trials.values())
    same = same and not any(strict or difference.decisive for difference in pipeline)
    if as_json:
        report = {"same": same, "pipeline": pipeline, "vocabulary": vocabulary, **trials}
        print_json(_plain(report))
    else:
        lines = [f"{side}: {escaped(source)}" for side, source in zip("AB", sources, strict=True)]
        lines += [*_pipeline_lines(pipeline), *_vocabulary_lines(a, b, vocabulary)]
        lines += [line for kind, trial in trials.items() for line in _trial_lines(kind, trial)]
        click.echo("\n".join([*lines, "", _verdict(same, pipeline)]))
    if not same:
        sys.exit(1)


def _plain(value: Any) -> Any:
    """Named tuples as JSON objects."""
    value = value._asdict() if hasattr(value, "_asdict") else value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else value


def _verdict(same: bool, pipeline: list[Difference]) -> str:
    if not same:
        return "The tokenizers differ."
    return "They are written differently, and gave the same results." if pipeline else "They are the same."


def _pipeline_lines(differences: list[Difference]) -> Iterator[str]:
    yield f"\nPipeline: {counted(len(differences), 'difference') if differences else 'the same'}"
    for difference in differences:
        yield f"  {difference.what}\n    A: {difference.a}\n    B: {difference.b}"


def _vocabulary_lines(a: tokfw.Tokenizer, b: tokfw.Tokenizer, ways: dict[str, Tokens]) -> Iterator[str]:
    if not any(tokens.total for tokens in ways.values()):
        yield f"\nVocabulary: the same {counted(a.vocab_size, 'token')}"
        return
    yield f"\nVocabulary: {counted(a.vocab_size, 'token')} in A, {b.vocab_size:,} in B"
    for way, (total, examples) in ways.items():
        shown = " ".join(
            f"{quoted(token)}={'/'.join(str(id_) for id_ in ids if id_ is not None)}"
            for token, *ids in examples
        )
        if total:
            yield f"  {total:,} {_WAYS[way]}: {shown}{' ...' * (total > len(examples))}"


def _trial_lines(kind: str, trial: Trial) -> Iterator[str]:
    texts = counted(trial.texts, "file" if kind == "files" else "text")
    ids = f"other ids for {trial.other_ids:,} of {texts}" if trial.other_ids else f"the same ids for {texts}"
    decoding = f"; other decoded text for {trial.other_decoding:,}" if trial.other_decoding else ""
    yield f"\n{kind.capitalize().replace('_', ' ')}: {ids}{decoding}"
    first = trial.first
    if first is None:
        return
    if first.stage == "decoder":
        yield f"  In {escaped(trial.name or '')}, the same ids decode to other text."
    else:
        place = f"line {first.line}, column {first.column} (character {first.position}, token {first.token})"
        yield f"  First in {escaped(trial.name or '')}, {place}:"
        yield from (f"    {name}: {_tokens(side)}" for name, side in (("A", first.a), ("B", first.b)))
    yield f"  They part at the {first.stage}, on {quoted(first.excerpt)}:"
    for name, side in (("A", first.a), ("B", first.b)):
        yield escaped(f"    {name}: {side.component}  {side.output}".rstrip())


def _tokens(side: Side) -> str:
    return quoted_with_ids(side.tokens, side.ids) or "(no token)"

import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import click

import tokfw
from tokfw._display import escaped, harmless, json_line
from tokfw.cli._options import encoding_option, json_option, special_token_options, with_tokenizer
from tokfw.cli._streams import file_text, with_globs_expanded

if TYPE_CHECKING:
    from tokfw._documents._batches import Field, InputFile

# With less input than this, the work is done before a bar could be read.
_BYTES_WORTH_A_BAR = 1 << 20
# Opening a file costs about as much as encoding this many bytes.
_COST_OF_A_FILE = 1024
_SUFFIXES_OF_DATA = (".gz", ".zst", ".xz", ".bz2", ".parquet", ".arrow")


class _File(NamedTuple):
    """A file's name and size, and the function that gives its numbers of tokens and of bytes."""

    name: str
    size: int
    measure: Callable[[], tuple[int, int]]


@click.command("count")
@with_tokenizer
@click.argument("names", nargs=-1, metavar="[FILE]...")
@click.option(
    "--field", metavar="NAME", help="Count documents as `corpus` reads them, from this key or column."
)
@click.option("--lines", is_flag=True, help="Count as `corpus --lines` reads: each line is a document.")
@special_token_options
@encoding_option
@json_option
def command(
    tok: tokfw.Tokenizer,
    names: tuple[str, ...],
    field: str | None,
    lines: bool,
    encoding: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Print the tokens, bytes and bytes per token of each FILE, or of standard input, and a total.

    Each file is one text, and its bytes are those of that text in UTF-8. With --field or --lines, a FILE is
    any INPUT of `tokfw corpus`, and the figures are those of its documents.

    A file that cannot be read is reported and left out of the total, and the exit status is then 1.
    """
    with contextlib.ExitStack() as stack:
        if field is None and not lines:
            files = [
                _File(name, _size(name), functools.partial(_measure_text, tok, name, encoding, options))
                for name in with_globs_expanded(names or ["-"])
            ]
            has_failed = False
        else:
            files, has_failed = _document_files(tok, names or ["-"], field, lines, encoding, options, stack)
        has_failed |= not _report(files, as_json, shows_names=bool(names))
    if has_failed:
        sys.exit(1)


def _size(name: str) -> int:
    with contextlib.suppress(OSError, AttributeError):
        return (os.fstat(sys.stdin.fileno()) if name == "-" else os.stat(name)).st_size
    return 0


def _bytes_in(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


def _measure_text(tok: tokfw.Tokenizer, name: str, encoding: str | None, options: Any) -> tuple[int, int]:
    try:
        text = file_text(name, encoding)
    except tokfw.InputError as error:
        if "://" in name or os.path.isdir(name) or (name.lower().endswith(_SUFFIXES_OF_DATA) and _size(name)):
            cure = "To count documents as `corpus` reads them, use --field or --lines."
            raise tokfw.InputError(
                f"{escaped(name)} is no plain text file on this machine. {cure}"
            ) from error
        raise
    try:
        return tok.count(text, **options), _bytes_in(text)
    except tokfw.InputError as error:
        raise tokfw.InputError(f"{escaped(name)}: {error}") from None


def _document_files(
    tok: tokfw.Tokenizer,
    names: Sequence[str],
    field_name: str | None,
    lines: bool,
    encoding: str | None,
    options: Any,
    stack: contextlib.ExitStack,
) -> tuple[list[_File], bool]:
    """The files of documents among the inputs, and whether any input could not be examined."""
    from tokfw._documents._batches import Field
    from tokfw._documents._reading import examined

    field, files, has_failed = Field("text" if field_name is None else field_name), [], False
    for name in names:
        try:
            for file in stack.enter_context(examined(name, field, encoding, lines)):
                measure = functools.partial(_measure_documents, tok, file, field, options)
                files.append(_File(name if name == "-" else file.name, file.size, measure))
        except tokfw.InputError as error:
            _print_error(str(error))
            has_failed = True
    return files, has_failed


def _measure_documents(
    tok: tokfw.Tokenizer, file: "InputFile", field: "Field", options: Any
) -> tuple[int, int]:
    from tokfw._documents._reading import batches, out_of_memory

    tokens = size = 0
    for batch in batches(file, field):
        try:
            tokens += len(tok.encode_batch_flat(batch.texts, **options)[0])
        except tokfw.InputError as error:
            raise tokfw.InputError(f"{escaped(file.name)}: {error}") from None
        except MemoryError:
            raise out_of_memory(file) from None
        size += sum(map(_bytes_in, batch.texts))
    return tokens, size


def _report(files: list[_File], as_json: bool, shows_names: bool) -> bool:
    """Prints each file's figures as they come, and then the total. Tells whether all files were counted."""
    all_tokens = all_bytes = counted = 0
    if as_json:
        print('{"files": [', end="")
    elif sys.stdout.isatty():
        print(f"{'tokens':>10} {'bytes':>11} {'bytes/token':>11}")
    for file in _with_progress(files):
        try:
            tokens, size = file.measure()
        except tokfw.InputError as error:
            _print_error(str(error))
            continue
        except MemoryError:
            _print_error(f"{escaped(file.name)}: there is not enough memory. --lines counts line by line.")
            continue
        if as_json:
            entry = json_line({"file": file.name} | _figures(tokens, size))
            print(",\n" if counted else "\n", entry, sep="", end="")
        else:
            print(_row(tokens, size, file.name if shows_names else ""), flush=True)
        all_tokens, all_bytes, counted = all_tokens + tokens, all_bytes + size, counted + 1
    if as_json:
        print('\n], "total": ' + json_line(_figures(all_tokens, all_bytes)) + "}")
    elif len(files) > 1:
        print(_row(all_tokens, all_bytes, "total"))
    sys.stdout.flush()
    return counted == len(files)


def _print_error(message: str) -> None:
    print(f"Error: {harmless(message)}", file=sys.stderr)


def _figures(tokens: int, size: int) -> dict[str, Any]:
    return {"tokens": tokens, "bytes": size, "bytes_per_token": round(size / tokens, 4) if tokens else None}


def _row(tokens: int, size: int, name: str) -> str:
    ratio = f"{size / tokens:.2f}" if tokens else "-"
    return f"{tokens:>10} {size:>11} {ratio:>11} {escaped(name)}".rstrip()


def _with_progress(files: list[_File]) -> Iterator[_File]:
    """The files, with a bar on standard error if that is a terminal and there is much to do."""
    total = sum(file.size + _COST_OF_A_FILE for file in files)
    is_typed = any(file.name == "-" for file in files) and sys.stdin is not None and sys.stdin.isatty()
    if total < _BYTES_WORTH_A_BAR or not sys.stderr.isatty() or is_typed:
        yield from files
        return
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    with Progress(
        *Progress.get_default_columns()[:3],
        TimeElapsedColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task("Counting", total=total if len(files) > 1 else None)
        for file in files:
            yield file
            bar.advance(task, file.size + _COST_OF_A_FILE)

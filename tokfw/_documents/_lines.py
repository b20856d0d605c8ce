"""Reads plain text and JSON Lines."""

import codecs
import io
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from tokfw._documents._archives import Content, Damaged, unpacked
from tokfw._documents._batches import Bad, Batch, Block, Piece, bad_block
from tokfw._documents._files import InputFile
from tokfw._documents._records import parse_lines, parse_records, parse_records_to_utf8
from tokfw._documents._text import decode_text
from tokfw._errors import InputError

# What text usually shrinks by. It only decides how many small archives share a task.
_COMPRESSION_RATIO = 3
_BUFFER = 1 << 18

# A lone surrogate in the place of bad bytes spoils their own line and no other.
_SPOIL = "tokfw-spoil"
codecs.register_error(_SPOIL, lambda error: ("\udcff", error.end))


def _can_seek(file: InputFile) -> bool:
    return file.format != "text" and not file.compression and file.encoding == "utf-8"


def divide(file: InputFile, size: int) -> list[Piece]:
    count = (file.size + size // 2) // size
    if count < 2 or not _can_seek(file):
        return [Piece(file, file.size * (_COMPRESSION_RATIO if file.compression else 1))]
    cuts = [file.size * i // count for i in range(count + 1)]
    return [Piece(file, end - start, start, end) for start, end in pairwise(cuts)]


def lines_before(piece: Piece) -> int:
    """What to add to a line of the piece to get its line in the file. It reads all that comes before."""
    if not piece.start or piece.file.format == "parquet":
        return 0
    count, left = 1, piece.start - 1
    with open(piece.file.path, "rb") as file:
        while chunk := file.read(min(left, 1 << 20)):
            count, left = count + chunk.count(b"\n"), left - len(chunk)
    return count


def blocks(piece: Piece, field: str, size: int, utf8: bool) -> Iterator[Block]:
    with io.BufferedReader(io.FileIO(piece.file.path), _BUFFER) as stored:
        if piece.file.format == "text":
            yield _whole(piece.file, stored)
            return
        records = parse_records_to_utf8 if utf8 else parse_records
        parse = partial(records, field=field) if piece.file.format == "jsonl" else parse_lines
        chunks = _in_range if _can_seek(piece.file) else _from_the_start
        line, position = 1, piece.start
        try:
            for lines in chunks(piece, stored, size):
                work = partial(parse, lines, line, piece.file.encoding)
                yield Block(work, sum(map(len, lines)), stored.tell() - position, len(lines))
                line, position = line + len(lines), stored.tell()
        except Damaged as error:
            yield bad_block(line, f"{error}, so this line and all after it are missing. Get the file again.")


def _in_range(piece: Piece, stored: io.BufferedReader, size: int) -> Iterator[list[bytes]]:
    end = piece.file.size if piece.end is None else piece.end
    stored.seek(max(piece.start - 1, 0))
    if piece.start:  # the line that is under way belongs to the piece before
        while stored.tell() < end and stored.readline(_BUFFER)[-1:] not in (b"\n", b""):
            pass
    while (left := end - stored.tell()) > 0 and (lines := _whole_lines(stored, min(size, left))):
        yield lines


def _whole_lines(file: io.BufferedReader, size: int) -> list[bytes]:
    """The lines that begin in the next `size` bytes."""
    return file.readlines(size - 1) if size > 1 else [line] if (line := file.readline()) else []


def _from_the_start(piece: Piece, stored: io.BufferedReader, size: int) -> Iterator[list[bytes]]:
    chunks = unpacked(stored, piece.file.compression)
    content = Content(chunks if piece.file.encoding == "utf-8" else _as_utf_8(chunks, piece.file.encoding))
    reader = io.BufferedReader(content, _BUFFER)
    while lines := _whole_lines(reader, size):
        if content.damage and not lines[-1].endswith(b"\n"):
            lines.pop()
        if lines:
            yield lines
    if content.damage:
        raise Damaged(content.damage)


def _as_utf_8(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    try:
        for text in codecs.iterdecode(chunks, encoding, _SPOIL):
            yield text.encode(errors="surrogatepass")
    except UnicodeError as error:  # some codecs refuse a stream as a whole
        raise Damaged(f"the file is not {encoding.upper()} ({error})") from error


def _whole(file: InputFile, stored: io.BufferedReader) -> Block:
    content = Content(unpacked(stored, file.compression))
    data = io.BufferedReader(content).read() if file.compression else stored.read()
    if content.damage:
        return bad_block(0, f"{content.damage} in line {data.count(10) + 1}. Get the file again.")
    return Block(partial(_parse_whole, data, file.encoding), len(data), file.size)


def _parse_whole(data: bytes, encoding: str) -> Batch:
    try:
        text = decode_text(data, "the file", encoding).replace("\r\n", "\n")
    except InputError as error:
        return Batch([], [], [Bad(0, str(error))])
    return Batch([text], [0], []) if text else Batch([], [], [])

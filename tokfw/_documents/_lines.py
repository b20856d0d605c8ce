"""Reads plain text and JSON Lines. Workers can share such a file, since a line can be found from any byte."""

import io
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from tokfw._documents._archives import Content, Damaged, decoded, unpacked
from tokfw._documents._batches import Bad, Batch, Block, Field, InputFile, Piece, bad_block
from tokfw._documents._records import parse_lines, parse_records, parse_records_to_utf8
from tokfw._documents._stores import reading, store_of
from tokfw._documents._text import decode_text
from tokfw._errors import InputError

# What text usually shrinks by. It only decides how many small archives share a task.
_COMPRESSION_RATIO = 3
_BUFFER = 1 << 18


def _can_seek(file: InputFile) -> bool:
    return file.format in ("jsonl", "lines") and not file.compression and file.encoding == "utf-8"


def divide(file: InputFile, size: int) -> list[Piece]:
    count = (file.size + size // 2) // size
    if count < 2 or not _can_seek(file):
        return [Piece(file, file.size * (_COMPRESSION_RATIO if file.compression else 1))]
    cuts = [file.size * i // count for i in range(count + 1)]
    return [Piece(file, end - start, start, end) for start, end in pairwise(cuts)]


def lines_before(piece: Piece) -> int:
    """What to add to a line of the piece to get its line in the file. It reads all that comes before."""
    if not piece.start or piece.file.unit != "line":
        return 0
    count, left = 1, piece.start - 1
    with reading(piece.file.name), store_of(piece.file.path).open(piece.file.path) as stored:
        while chunk := stored.read(min(left, 1 << 20)):
            count, left = count + chunk.count(b"\n"), left - len(chunk)
    return count


def blocks(piece: Piece, stored: io.BufferedReader, field: Field, size: int, utf8: bool) -> Iterator[Block]:
    if piece.file.format == "lines":
        parse = partial(parse_lines)
    elif utf8 and not field.chat:
        parse = partial(parse_records_to_utf8, field=field.name)
    else:
        parse = partial(parse_records, field=field.name, chat=field.chat)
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


def _whole_lines(file: io.BufferedIOBase, size: int) -> list[bytes]:
    """The lines that begin in the next `size` bytes."""
    return file.readlines(size - 1) if size > 1 else [line] if (line := file.readline()) else []


def _from_the_start(piece: Piece, stored: io.BufferedReader, size: int) -> Iterator[list[bytes]]:
    chunks = unpacked(stored, piece.file.compression)
    if piece.file.encoding != "utf-8":
        chunks = (text.encode(errors="surrogatepass") for text in decoded(chunks, piece.file.encoding))
    content = Content(chunks)
    reader = io.BufferedReader(content, _BUFFER)
    while lines := _whole_lines(reader, size):
        if content.damage and not lines[-1].endswith(b"\n"):
            lines.pop()
        if lines:
            yield lines
    if content.damage:
        raise Damaged(content.damage)


def whole(file: InputFile, stored: io.BufferedReader) -> Block:
    """A plain text file as one document."""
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

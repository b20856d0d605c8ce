"""Reading a tokenizer's files, for format plugins. Each reader undoes gzip and keeps to tokfw's limits."""

from tokfw._tokenizer_files import Folder, parse_json, read_bytes, read_json, read_lines, read_text

__all__ = ["Folder", "parse_json", "read_bytes", "read_json", "read_lines", "read_text"]

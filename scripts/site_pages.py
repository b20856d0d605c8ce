"""A hook for MkDocs, which puts the README and the other pages outside docs/ into the site.

Links are written for the repository, so that they work there too. This turns them into links of the site.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parent.parent
# Each file's path in the site, by its path in the repository.
OUTSIDE = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    "CONTRIBUTING.md": "contributing.md",
    "LICENSE": "files/LICENSE.txt",
    "examples/rwkv/README.md": "rwkv.md",
    "examples/chat_from_scratch.py": "files/chat_from_scratch.py",
    "scripts/loopback-only": "files/loopback-only.txt",
}
RELATIVE_LINK = re.compile(r"(?<=\]\()(?!https?:)[^)#\s]+")


def on_files(files, config):
    for source, place in OUTSIDE.items():
        files.append(File.generated(config, place, abs_src_path=str(ROOT / source)))
    return files


def on_page_markdown(markdown, page, **_):
    source = Path(page.file.abs_src_path).relative_to(ROOT).as_posix()

    def in_site(link):
        target = posixpath.normpath(posixpath.join(posixpath.dirname(source), link[0]))
        place = OUTSIDE.get(target, target.removeprefix("docs/"))
        return posixpath.relpath(place, posixpath.dirname(page.file.src_uri) or ".")

    # Every second part is code, in which `table[i](x)` is no link.
    parts = re.split(r"(```.*?```|`[^`\n]*`)", markdown, flags=re.DOTALL)
    return "".join(part if i % 2 else RELATIVE_LINK.sub(in_site, part) for i, part in enumerate(parts))

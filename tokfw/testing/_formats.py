"""The laws of a file format."""

import contextlib
import tempfile
import warnings
from pathlib import Path
from typing import Any

from tokfw._discovery.registry import registry
from tokfw._errors import InputError, LoadError, TokfwWarning
from tokfw._tokenizer import Tokenizer
from tokfw.files import Folder, read_bytes
from tokfw.testing import _samples, _tokenizers
from tokfw.testing._trial import Trial, require, same

_FOREIGN = (b"Some words, and no tokenizer.\n", bytes(range(255, 0, -1)))


def check(sample: Path, options: dict[str, Any], save_as: str, trial: Trial) -> None:
    __tracebackhide__ = True
    content = read_bytes(sample)
    with trial.law("the sample loads"):
        tokenizer = Tokenizer.from_file(sample, **options)
    with trial.law(_tokenizers.TWICE):
        same("first", tokenizer.to_spec(), "then", Tokenizer.from_file(sample, **options).to_spec())
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings():
        warnings.simplefilter("ignore", TokfwWarning)  # of small losses in saving, and of damage
        folder = Path(name)
        with trial.law("files of other formats are left alone"):
            _offer_foreign_files(folder / "notes")
        saved_law = f"a copy saved as {save_as} encodes alike"
        with trial.law(saved_law):
            tokenizer.save(folder / "saved", save_as)
            saved = Tokenizer.from_file(folder / "saved")

        def load(damaged: bytes) -> None:
            (folder / sample.name).write_bytes(damaged)
            with contextlib.suppress(LoadError, InputError):
                Tokenizer.from_file(folder / sample.name, **options)

        trial.enforce({"a damaged file loads, or is a LoadError": load}, _samples.damaged(content))
    _tokenizers.check(tokenizer, trial, {saved_law: saved})


def _offer_foreign_files(path: Path) -> None:
    for content in _FOREIGN:
        path.write_bytes(content)
        spec = registry().hook.tokfw_read(path=path, head=content, options={}, folder=Folder(path.parent))
        require(spec is None, f"a file that holds {content[:30]!r} was read as a tokenizer")

"""Makes the built-in tokenizer `demo` from this project's own docs and code.

Its ids are public, so the committed files stay as they are: running this again gives other ids.
"""

import sys
from pathlib import Path

import tokfw
from tokfw.training import train
from tokfw_plugins import decoders, pre_tokenizers
from tokfw_plugins.bpe_bytelevel import BPE

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ["README.md", "docs/*.md", "tokfw/**/*.py", "plugins/*/*.py"]
SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]


def main(folder: Path) -> None:
    paths = [path for glob in SOURCES for path in sorted(ROOT.glob(glob))]
    texts = [path.read_text(encoding="utf-8") for path in paths if "_table" not in path.name]  # all numbers
    empty = tokfw.Tokenizer(
        BPE(), pre_tokenizer=pre_tokenizers.ByteLevel(add_prefix_space=False), decoder=decoders.ByteLevel()
    )
    demo = train(empty, texts, 2048, SPECIAL)
    template = (ROOT / "tokfw/chat/chatml.jinja").read_text(encoding="utf-8")
    demo.replace(eos_token="<|im_end|>", pad_token="<|endoftext|>", chat_template=template).save(f"{folder}/")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

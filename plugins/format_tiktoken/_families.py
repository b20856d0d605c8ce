"""The families whose folders hold a rank file. Most name a class whose code lies in the folder, unused."""

from typing import Any

from tokfw import specs
from tokfw.families import Family
from tokfw.files import Folder, read_json
from tokfw.specs import Spec


class OtherRanks(Family):
    """A rank file says by its hash what it is. As a fallback, this lets an unknown class get its warning."""

    files = ("*.tiktoken", "tiktoken.model")
    is_fallback = True


class Kimi(Family):
    """Moonshot's models. The config names some of the 256 special tokens, and the others stay reserved."""

    classes = ("TikTokenTokenizer",)
    model_types = ("kimi_k2", "kimi_k25", "kimi_linear", "kimi_vl")
    files = ("tiktoken.model",)
    reads_json = False

    def read(self) -> Spec:
        from tokfw_plugins.format_tiktoken._encodings import kimi_tokens

        listed = self.stated.get("added_tokens_decoder")
        if not (listed and isinstance(listed, dict)):
            return self.read_file(encoding_name="Kimi")
        # The config's own reader refuses an entry of another shape, later on.
        named = {
            int(id_): entry["content"]
            for id_, entry in listed.items()
            if len(id_) <= 10
            and id_.isdecimal()
            and isinstance(entry, dict)
            and isinstance(entry.get("content"), str)
        }
        return self.read_file(encoding_name="Kimi", special_tokens=kimi_tokens(named))


class Qwen(Family):
    """The first Qwen. Its later versions have a tokenizer.json."""

    classes = ("QWenTokenizer",)
    model_types = ("qwen",)
    files = ("qwen.tiktoken",)
    reads_json = False

    def read(self) -> Spec:
        if _model_config(self.folder).keys() & {"visual", "audio"}:
            specs.warn("the class of this Qwen has more tokens, for images or sound, and those are left out")
        return self.read_file(encoding_name="Qwen")


class Phi3Small(Family):
    """cl100k_base, with tokens for chat in the gaps between its special ones."""

    classes = ("Phi3SmallTokenizer",)
    model_types = ("phi3small",)
    files = ("cl100k_base.tiktoken",)
    defaults = {"padding_side": "left"}
    reads_json = False

    def read(self) -> Spec:
        return self.read_file(encoding_name="Phi-3-small")


class Whisper(Family):
    """OpenAI's own files. Only the size of the model's vocabulary tells which tokens follow the ranks."""

    model_types = ("whisper",)
    files = ("multilingual.tiktoken", "gpt2.tiktoken")

    def read(self) -> Spec:
        config = _model_config(self.folder)
        if self.path and self.path.name == "gpt2.tiktoken":
            return self.read_file(encoding_name="Whisper English")
        is_v3 = config.get("n_vocab", config.get("vocab_size")) == 51866
        return self.read_file(encoding_name="Whisper v3" if is_v3 else "Whisper")


def _model_config(folder: Folder) -> dict[str, Any]:
    config = read_json(path) if (path := folder.find("config.json")) else {}
    return config if isinstance(config, dict) else {}


FAMILIES = [Kimi, Qwen, Phi3Small, Whisper, OtherRanks]

"""Small model folders, and their comparison with transformers' AutoTokenizer."""

import functools
import io
import json
import warnings

import tokfw

CORPUS = [
    "The tide comes in at noon, and the boats go out.  It's late; they'll wait.",
    "Hello world! A café in the harbour sells tea and milk (for £2).",
    "one two three 12:30, 7.5 m \"quoted\" naïve ``old''",
] * 4
TEXTS = [
    "",
    "Hello",
    " Hello  world ",
    "The tide at 12:30, or 7.5 m?",
    "a\nb\r\n\r\nc\t",
    "It's DONE; they'll ``go'' (£2).",
    "café cafe\u0301 ｆull 語語 🦩 x",
]


def write(folder, files):
    """Fills a folder with bytes, texts and JSON."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


@functools.cache
def pieces(**options):
    """The content of a small SentencePiece model."""
    import sentencepiece

    model = io.BytesIO()
    settings = {"vocab_size": 90, "hard_vocab_limit": False, "minloglevel": 2, "num_threads": 1} | options
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(CORPUS), model_writer=model, **settings)
    return model.getvalue()


def auto_tokenizer(folder, **options):
    import transformers

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Recommended: pip install")
        return transformers.AutoTokenizer.from_pretrained(folder, **options)


def assert_agrees(folder, *, texts=(), decodes=True, **options):
    """tokfw agrees with AutoTokenizer on the folder, and both read a saved copy as they read the source."""
    ours, theirs = tokfw.load(folder, **options), auto_tokenizer(folder, **options)
    ours.save(f"{folder}-copy/")
    our_copy, their_copy = tokfw.load(f"{folder}-copy"), auto_tokenizer(f"{folder}-copy")
    markers = [theirs.eos_token or theirs.sep_token, *filter(None, [theirs.mask_token])]
    for text in [*TEXTS, *texts, *(f"one{gap}{marker}{gap}two" for marker in markers for gap in ("", " "))]:
        ids = theirs(text)["input_ids"]
        assert ours.encode(text).ids == ids, text
        assert our_copy.encode(text).ids == their_copy(text)["input_ids"] == ids, text
        if decodes and theirs.unk_token_id not in ids:
            wanted = theirs.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
            assert ours.decode(ids).split() == wanted.split(), text
    pair, wanted = ours.encode("The tide", "one"), theirs("The tide", "one")
    assert (pair.ids, pair.type_ids) == (wanted["input_ids"], wanted.get("token_type_ids", pair.type_ids))
    for role, token in theirs.special_tokens_map.items():
        assert ours.token_to_id(ours.named_tokens[role]) == theirs.convert_tokens_to_ids(token), role
    assert our_copy == ours
    for name in ("__class__", "padding_side", "model_max_length"):
        assert getattr(their_copy, name) == getattr(theirs, name), name
    assert their_copy.special_tokens_map.items() >= theirs.special_tokens_map.items()
    assert set(their_copy.model_input_names) == set(theirs.model_input_names)
    return ours

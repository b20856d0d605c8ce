"""Libraries that take a tokenizer. Each must give with tokfw what it gives with tokenizers or tiktoken."""

import json
import os
import sys
import types
from pathlib import Path

import datasets
import llguidance.hf
import llguidance.numpy
import sentence_transformers
import torch
import transformers
import trl
import xgrammar
from langchain_text_splitters import RecursiveCharacterTextSplitter, TokenTextSplitter

import tokfw
from tokfw.integrations import tiktoken
from tokfw.integrations.transformers import TokfwTokenizer, patch, runs_on_tokfw, unpatch

STAND_IN = os.environ["STAND_IN"]
CHAT_MODEL, ENCODER = "HuggingFaceTB/SmolLM2-135M-Instruct", "sentence-transformers/all-MiniLM-L6-v2"
SCHEMA = {"type": "object", "properties": {"port": {"type": "string"}}, "required": ["port"]}
ANSWER = '{"port": "Łeba"}'
TEXT = "The tide is out, and the boats lie on the mud. Zażółć 語 42.\n\n" * 20


def assert_same(program, name=CHAT_MODEL):
    """Runs a program on the tokenizer of transformers and on its stand-in, and returns the result."""
    unpatch()
    wanted = program(transformers.AutoTokenizer.from_pretrained(name))
    if STAND_IN == "patch":
        patch()
    loader = TokfwTokenizer if STAND_IN == "TokfwTokenizer" else transformers.AutoTokenizer
    tokenizer = loader.from_pretrained(name)
    assert program(tokenizer) == wanted
    assert runs_on_tokfw(tokenizer) == (STAND_IN != "reference")
    return wanted


def xgrammar_masks(tokenizer):
    info = xgrammar.TokenizerInfo.from_huggingface(tokenizer)
    matcher = xgrammar.GrammarMatcher(
        xgrammar.GrammarCompiler(info, max_threads=1).compile_json_schema(SCHEMA)
    )
    mask, masks = xgrammar.allocate_token_bitmask(1, info.vocab_size), []
    for id_ in [*tokenizer.encode(ANSWER, add_special_tokens=False), tokenizer.eos_token_id]:
        matcher.fill_next_token_bitmask(mask)
        masks.append(mask.tolist())
        assert matcher.accept_token(id_)
    return masks


def llguidance_masks(converted, ids):
    matcher = llguidance.LLMatcher(converted, llguidance.LLMatcher.grammar_from_json_schema(SCHEMA))
    mask, masks = llguidance.numpy.allocate_token_bitmask(1, converted.vocab_size), []
    for id_ in ids:
        llguidance.numpy.fill_next_token_bitmask(matcher, mask)
        masks.append(mask.tolist())
        assert matcher.consume_token(id_)
    assert matcher.is_accepting()
    return masks


def test_xgrammar():
    assert_same(xgrammar_masks)


def test_llguidance():
    assert_same(lambda t: llguidance_masks(llguidance.hf.from_tokenizer(t), t.encode(ANSWER)))


def tiny_model(tokenizer):
    transformers.set_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=len(tokenizer), **sizes))


def settings(folder):
    quiet = {"report_to": "none", "save_strategy": "no", "disable_tqdm": True, "logging_steps": 1}
    small = {"max_steps": 2, "per_device_train_batch_size": 2, "use_cpu": True, "bf16": False}
    return {"output_dir": folder, **quiet, **small}


def logged(trainer, name):
    trainer.train()
    return [entry[name] for entry in trainer.state.log_history if name in entry]


def test_trl_sft(tmp_path):
    def losses(tokenizer):
        talks = [
            [{"role": "user", "content": f"Tide at {n}?"}, {"role": "assistant", "content": "Low " * n}]
            for n in range(1, 5)
        ]
        data, config = datasets.Dataset.from_dict({"messages": talks}), trl.SFTConfig(**settings(tmp_path))
        trainer = trl.SFTTrainer(
            tiny_model(tokenizer), config, train_dataset=data, processing_class=tokenizer
        )
        return list(trainer.train_dataset["input_ids"]), logged(trainer, "loss")

    assert len(assert_same(losses)[1]) == 2


def test_trl_grpo_keeps_its_tool_calls(tmp_path):
    def calls_and_losses(tokenizer):
        calls = []

        def tide(port: str) -> str:
            """Gives the state of the tide.

            Args:
                port: The name of the port.
            """
            calls.append(port)
            return "low"

        def generate(input_ids, **_):
            """A model with random weights calls no tool, so this writes its answers."""
            call = json.dumps({"name": "tide", "arguments": json.loads(ANSWER)}, ensure_ascii=False)
            has_result = "<tool_response>" in tokenizer.decode(input_ids[0])
            text = "It is low." if has_result else f"<tool_call>\n{call}\n</tool_call>"
            answer = torch.tensor([tokenizer.encode(text + tokenizer.eos_token)] * len(input_ids))
            return torch.cat([input_ids, answer], dim=1)

        tokenizer.add_tokens(["<tool_call>", "</tool_call>", "<think>", "</think>"])
        tokenizer.chat_template = (Path(trl.__file__).parent / "chat_templates" / "qwen3.jinja").read_text()
        model = tiny_model(tokenizer)
        model.generate = generate
        trainer = trl.GRPOTrainer(
            model,
            lambda completions, **_: [float(i) for i in range(len(completions))],
            trl.GRPOConfig(**settings(tmp_path), num_generations=2, max_completion_length=128),
            train_dataset=datasets.Dataset.from_dict(
                {"prompt": [[{"role": "user", "content": "Tide?"}]] * 2}
            ),
            processing_class=tokenizer,
            tools=[tide],
        )
        return logged(trainer, "grad_norm"), calls

    assert assert_same(calls_and_losses)[1] == ["Łeba"] * 4


def test_sentence_transformers():
    def embeddings(tokenizer):
        model = sentence_transformers.SentenceTransformer(ENCODER, device="cpu")
        if isinstance(tokenizer, TokfwTokenizer):
            tokenizer.model_max_length = model.tokenizer.model_max_length
            model[0].processor = tokenizer
        assert runs_on_tokfw(model.tokenizer) == runs_on_tokfw(tokenizer)
        return model.encode([TEXT, "Low tide", ""]).tolist()

    assert_same(embeddings, ENCODER)


def test_langchain_with_a_tokenizer_of_transformers():
    split = RecursiveCharacterTextSplitter.from_huggingface_tokenizer
    assert len(assert_same(lambda t: split(t, chunk_size=20, chunk_overlap=4).split_text(TEXT))) > 20


def test_langchain_with_tiktoken(monkeypatch):
    def chunks():
        return TokenTextSplitter("cl100k_base", chunk_size=20, chunk_overlap=4).split_text(TEXT)

    wanted = chunks()
    monkeypatch.setitem(sys.modules, "tiktoken", tiktoken)
    assert chunks() == wanted and len(wanted) > 20


def test_grammars_with_a_model_that_is_a_plugin():
    import attrs

    from tokfw.text import BYTE_ALPHABET
    from tokfw_plugins import decoders, pre_tokenizers

    @attrs.frozen
    class EachByte(tokfw.Model):
        def get_vocab(self):
            return {character: id_ for id_, character in enumerate(BYTE_ALPHABET)}

        def tokenize(self, word):
            return [tokfw.Token(BYTE_ALPHABET.index(c), i, i + 1) for i, c in enumerate(word)]

    tok = tokfw.Tokenizer(
        EachByte(), pre_tokenizer=pre_tokenizers.ByteLevel(False), decoder=decoders.ByteLevel()
    )
    tokenizer = TokfwTokenizer(tok, eos_token="<end>")
    assert len(xgrammar_masks(tokenizer)) == len(ANSWER.encode()) + 1

    # `llguidance.hf` reads the file with its own copy of tokenizers, which knows no plugin.
    class Source(types.SimpleNamespace):
        def __call__(self, text):
            return tok.encode(text).ids

    source = Source(tokens=tokenizer.backend_tokenizer.vocab_bytes(), eos_token_id=256, bos_token_id=None)
    llguidance_masks(llguidance.LLTokenizer(llguidance.TokenizerWrapper(source)), tok.encode(ANSWER).ids)

"""transformers' common tokenizer tests, on a WordPiece, a BPE and a Unigram model.

run.py copies this file to the tests of transformers, from which it imports them.
"""

import os
import unittest

import pytest
import transformers

from . import test_tokenization_common as common
from . import test_tokenizers_backend_mixin as backend

STAND_IN = os.environ["STAND_IN"]


def class_to_test(own):
    if STAND_IN != "TokfwTokenizer":
        return own
    from tokfw.integrations.transformers import TokfwTokenizer

    return TokfwTokenizer


# A tokenizer that stayed on tokenizers would pass, and prove nothing.
pytestmark = pytest.mark.filterwarnings("error:this tokenizer stays on")


class TestBert(common.TokenizerTesterMixin, unittest.TestCase):
    tokenizer_class = class_to_test(transformers.BertTokenizer)
    from_pretrained_id = "google-bert/bert-base-uncased"


class TestSmolLM2(common.TokenizerTesterMixin, unittest.TestCase):
    tokenizer_class = class_to_test(transformers.GPT2Tokenizer)
    from_pretrained_id = "HuggingFaceTB/SmolLM2-135M-Instruct"


class TestT5(common.TokenizerTesterMixin, unittest.TestCase):
    tokenizer_class = class_to_test(transformers.T5Tokenizer)
    from_pretrained_id = "google-t5/t5-small"


class TestBackend(backend.TokenizersBackendTesterMixin, unittest.TestCase):
    tokenizer_class = class_to_test(transformers.BertTokenizer)
    from_pretrained_id = "google-bert/bert-base-uncased"

from tokfw.testing import check
from tokfw_plugins.post_bert import BertProcessing


def test_post_processor_keeps_the_laws():
    check(BertProcessing(("[SEP]", 2), ("[CLS]", 1)), examples=30)

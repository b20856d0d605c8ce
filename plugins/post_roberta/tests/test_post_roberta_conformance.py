from tokfw.testing import check
from tokfw_plugins.post_roberta import RobertaProcessing


def test_post_processor_keeps_the_laws():
    check(RobertaProcessing(("</s>", 2), ("<s>", 0)), examples=30)

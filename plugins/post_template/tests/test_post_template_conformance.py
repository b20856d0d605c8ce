from tokfw.testing import check
from tokfw_plugins.post_template import TemplateProcessing


def test_post_processor_keeps_the_laws():
    check(TemplateProcessing("<s> $A", "<s> $A <s>:1 $B:1", [("<s>", 1)]), examples=30)

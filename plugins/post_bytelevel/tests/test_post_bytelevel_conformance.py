from tokfw.testing import check
from tokfw_plugins.post_bytelevel import ByteLevel


def test_post_processor_keeps_the_laws():
    check(ByteLevel(), examples=30)

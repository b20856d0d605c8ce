from base64 import b64encode

from tokfw.testing import check_format


def test_rank_file_keeps_the_laws(tmp_path):
    tokens = [*(bytes([byte]) for byte in range(256)), b"ab", b" a", b" ab", b"\xe4\xb8"]
    path = tmp_path / "small.tiktoken"
    path.write_bytes(b"".join(b"%s %d\n" % (b64encode(token), rank) for rank, token in enumerate(tokens)))
    check_format(path, pattern=r" ?\S+|\s", special_tokens={"<|end|>": len(tokens)}, examples=40)

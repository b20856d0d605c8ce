import click

from tokfw._display import counted, escaped
from tokfw.cli._options import json_option
from tokfw.cli._streams import print_json
from tokfw.corpus import Corpus


@click.command("merge-shards")
@click.argument("folder")
@click.option("-o", "--output", "prefix", required=True, metavar="PREFIX", help="The name, without .bin.")
@json_option
def command(folder: str, prefix: str, as_json: bool) -> None:
    """Join the shards that `tokfw corpus` wrote into one PREFIX.bin and PREFIX.idx for Megatron.

    FOLDER and PREFIX may be URLs. Conversations also get PREFIX.mask. The shards stay as they are.
    """
    corpus = Corpus(folder)
    corpus.merge(prefix)
    manifest = corpus.manifest
    totals = {"documents": len(corpus), "tokens": manifest["tokens"], "shards": len(manifest["shards"])}
    if as_json:
        print_json({"output": prefix} | totals)
    else:
        click.echo(
            f"merged {counted(totals['shards'], 'shard')} into {escaped(prefix)}: "
            f"{counted(len(corpus), 'document')}, {counted(totals['tokens'], 'token')}"
        )

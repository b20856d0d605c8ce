import click

from tokfw.cli._scaffold import KINDS, write_plugin


@click.command("new-plugin")
@click.argument("name")
@click.option("--kind", type=click.Choice(KINDS), required=True, help="What the plugin adds.")
def command(name: str, kind: str) -> None:
    """Write a new plugin, with its tests, into ./NAME.

    It installs and works as it is. NAME, such as `my-model`, also names its package, my_model,
    and its class, MyModel.
    """
    source = write_plugin(name, kind)
    click.echo(f"Wrote the {kind} plugin {name}. Its code is in {source}. To install and test it:\n")
    click.echo(f'    pip install -e "./{name}[test]"\n    pytest {name}')

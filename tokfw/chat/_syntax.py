"""Parses `{% generation %}`, and rewrites a template so that the sandbox sees all that it does."""

from jinja2 import TemplateSyntaxError, nodes
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.visitor import NodeTransformer

_NODES_PER_STEP = 16


def _hook(name: str, node: nodes.Node, *arguments: nodes.Expr) -> nodes.Filter:
    """A call of one of the sandbox's hooks. They are filters, whose names no template can spell."""
    return nodes.Filter(arguments[0], f":{name}", list(arguments[1:]), [], None, None, lineno=node.lineno)


def _step(node: nodes.Node, parts: list[nodes.Node]) -> nodes.Filter:
    count = sum(1 for part in parts for _ in part.find_all(nodes.Node))
    return _hook("step", node, nodes.Const(1 + count // _NODES_PER_STEP))


class Generation(Extension):
    """`{% generation %}...{% endgeneration %}` holds what the assistant says."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.FilterBlock(body, nodes.Filter(None, ":generation", [], [], None, None), lineno=line)


class Instrumenter(NodeTransformer):
    """Adds hooks where Jinja has none: at loops, literals, slices, comparisons and `~`."""

    def generic_visit(self, node: nodes.Node, *args: object, **kwargs: object) -> nodes.Node:
        node = super().generic_visit(node)
        if isinstance(node, nodes.For) and node.test is not None:
            node.test = nodes.And(_step(node, [node.test]), node.test)
        if isinstance(node, nodes.For | nodes.Macro | nodes.CallBlock | nodes.Block):
            node.body.insert(0, nodes.ExprStmt(_step(node, node.body), lineno=node.lineno))
        match node:
            case nodes.Concat():
                return _hook("concat", node, *node.nodes)
            case nodes.List() | nodes.Dict() | nodes.Tuple(ctx="load") | nodes.Getitem(arg=nodes.Slice()):
                return _hook("made", node, node)
            case nodes.Operand() | nodes.Compare() if not isinstance(node.expr, nodes.Const):
                node.expr = _hook("compare", node, node.expr)
            case nodes.EvalContextModifier():
                raise TemplateSyntaxError(
                    "a chat template is no HTML, and cannot use autoescape", node.lineno
                )
        return node


def literal_text(tree: nodes.Template) -> str:
    """The text and the strings that a template spells out, with a NUL between them."""
    data = [node.data for node in tree.find_all(nodes.TemplateData)]
    return "\0".join(
        data + [node.value for node in tree.find_all(nodes.Const) if isinstance(node.value, str)]
    )


def has_generation(tree: nodes.Template) -> bool:
    return any(node.name == ":generation" for node in tree.find_all(nodes.Filter))

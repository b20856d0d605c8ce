"""Parses `{% generation %}`, and rewrites a template so that the sandbox sees all that it does."""

from jinja2 import TemplateSyntaxError, nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.visitor import NodeTransformer

from tokfw.chat._limits import COPIED_PER_STEP

_NODES_PER_STEP = 16


def _hook(name: str, node: nodes.Node, *arguments: nodes.Expr) -> nodes.Call:
    """A call of a method of the `Run`. No template's text can give such a node."""
    return nodes.Call(nodes.EnvironmentAttribute(name), list(arguments), [], None, None, lineno=node.lineno)


class HookGenerator(CodeGenerator):
    """Compiles a hook to a plain call, where the sandbox checks each call that a template makes."""

    def visit_Call(self, node: nodes.Call, frame: Frame, forward_caller: bool = False) -> None:
        if not isinstance(node.node, nodes.EnvironmentAttribute):
            super().visit_Call(node, frame, forward_caller=forward_caller)
            return
        self.write(f"environment.current_run().{node.node.name}(")
        for argument in node.args:
            self.visit(argument, frame)
            self.write(", ")
        self.write(")")


def _steps_in(parts: list[nodes.Node]) -> nodes.Const:
    count = sum(1 for part in parts for _ in part.find_all(nodes.Node))
    return nodes.Const(1 + count // _NODES_PER_STEP)


def _statement(hook: nodes.Call) -> nodes.ExprStmt:
    return nodes.ExprStmt(hook, lineno=hook.lineno)


def _is_quick(comparison: nodes.Compare) -> bool:
    """Whether it is like `role == "user"`, which reads no more than the short constant."""
    first, *others = comparison.ops
    value = first.expr.value if isinstance(first.expr, nodes.Const) else None
    return not others and first.op in ("eq", "ne") and isinstance(value, str) and len(value) < COPIED_PER_STEP


class Generation(Extension):
    """`{% generation %}...{% endgeneration %}` holds what the assistant says."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.FilterBlock(body, nodes.Filter(None, ":generation", [], [], None, None), lineno=line)


class Instrumenter(NodeTransformer):
    """Adds hooks where Jinja has none: at loops, literals, slices, comparisons, `+` and `~`."""

    def __init__(self) -> None:
        self._loops = 0

    def visit_For(self, node: nodes.For) -> list[nodes.Node]:
        super().generic_visit(node)
        self._loops += 1
        if node.test is not None:
            node.test = nodes.And(_hook("step", node, _steps_in([node.test])), node.test)
        item = (
            nodes.Name(node.target.name, "load") if isinstance(node.target, nodes.Name) else nodes.Const(None)
        )
        steps, number = _steps_in(node.body), self._loops
        node.body.insert(0, _statement(_hook("begin_round", node, item, nodes.Const(number), steps)))
        return [node, _statement(_hook("end_loop", node, nodes.Const(number)))]

    def visit_Add(self, node: nodes.Add) -> nodes.Node:
        """`a + b + c` becomes one call, which copies each text once."""
        terms: list[nodes.Expr] = []
        left: nodes.Expr = node
        while isinstance(left, nodes.Add):
            terms.append(left.right)
            left = left.left
        return _hook("add", node, *map(self.visit, [left, *reversed(terms)]))

    def visit_Compare(self, node: nodes.Compare) -> nodes.Node:
        return super().generic_visit(node) if _is_quick(node) else self.generic_visit(node)

    def generic_visit(self, node: nodes.Node, *args: object, **kwargs: object) -> nodes.Node:
        node = super().generic_visit(node)
        if isinstance(node, nodes.Macro | nodes.CallBlock | nodes.Block):
            node.body.insert(0, _statement(_hook("step", node, _steps_in(node.body))))
        match node:
            case nodes.Concat():
                return _hook("concat_values", node, *node.nodes)
            case nodes.List() | nodes.Dict() | nodes.Tuple(ctx="load"):
                return _hook("made", node, node)
            case nodes.Getitem(arg=nodes.Slice()):
                return _hook("sliced", node, node)
            case nodes.Operand() | nodes.Compare() if not isinstance(node.expr, nodes.Const):
                node.expr = _hook("compare", node, node.expr)
            case nodes.Pair() if not isinstance(node.key, nodes.Const):
                node.key = _hook("compare", node, node.key)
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


def has_prompt(tree: nodes.Template) -> bool:
    return any(node.name == "add_generation_prompt" for node in tree.find_all(nodes.Name))


def has_generation(tree: nodes.Template) -> bool:
    return any(node.name == ":generation" for node in tree.find_all(nodes.Filter))

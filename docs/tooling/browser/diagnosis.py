"""Find two faults in an answer's source that no comparison of values identifies."""

import ast

ROUNDING_FUNCTIONS = {"round", "around"}


def find_placeholder_line(source: str) -> int | None:
    """Return the line of the first `...` in `source` that stands for code still to be written.

    That excludes an index such as `X[..., 0]`, and a leftover `...` beside other statements.
    """
    tree = ast.parse(source)
    excluded_nodes: set[ast.AST] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Tuple):
            excluded_nodes.update(node.slice.elts)
        body = getattr(node, "body", None)
        if isinstance(body, list) and len(body) > 1:
            excluded_nodes.update(item.value for item in body if isinstance(item, ast.Expr))
    lines = [
        node.lineno
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and node.value is ... and node not in excluded_nodes
    ]
    return min(lines, default=None)


class RoundingRemover(ast.NodeTransformer):
    """Replace `round(x, n)`, `np.round(x, n)` and `x.round(n)` by `x`."""

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        match node:
            case ast.Call(func=ast.Name(id=name), args=[value, *_]):
                pass
            case ast.Call(func=ast.Attribute(ast.Name("np" | "numpy"), name), args=[value, *_]):
                pass
            case ast.Call(func=ast.Attribute(value, name)):
                pass
            case _:
                return node
        return value if name in ROUNDING_FUNCTIONS else node


def remove_rounding(source: str) -> str | None:
    """Return `source` without its calls that round, or None if it has none."""
    unrounded_source = ast.unparse(RoundingRemover().visit(ast.parse(source)))
    return None if unrounded_source == ast.unparse(ast.parse(source)) else unrounded_source

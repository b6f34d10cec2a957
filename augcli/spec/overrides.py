"""`--set KEY=VALUE`, applied to a spec's tree before it is checked."""

from augcli.errors import SpecError
from augcli.spec import nodes
from augcli.spec.nodes import Node

_STEP_LISTS = ("preprocess", "transforms", "eval_transforms", "steps")


def assign(root: Node, assignment: str) -> None:
    """The key is a path with dots. In a list of steps it goes on with a step's name, or its place counted from 0."""
    key, equals, text = assignment.partition("=")
    where, names = f"--set {key}", [name.strip() for name in key.split(".")]
    if not equals or not all(names):
        raise SpecError(f"--set takes KEY=VALUE, as in --set split.val=0.1, and not '{assignment}'.")
    value = _located(nodes.from_yaml(text, where, names[-1]), where) if text.strip() else Node(None, where)
    node, parent = root, ""
    for name in names:
        if parent.isdecimal() and (step := _step_name(node)) not in ("", name.lower()):
            raise SpecError(f"{where}: step {parent} is {step}, and not {name}. Places are counted from 0.")
        node, parent = _child(node, name if parent == "rename" else name.lower(), parent, where), name.lower()
    node.value, node.text, node.where = value.value, value.text, where


def _located(node: Node, where: str) -> Node:
    node.where = node.key_where = where
    children = node.value.values() if isinstance(node.value, dict) else node.value
    for child in children if isinstance(node.value, dict | list) else ():
        _located(child, where)
    return node


def _child(node: Node, name: str, parent: str, where: str) -> Node:
    if isinstance(node.value, list):
        return _item(node, name, where)
    if parent in _STEP_LISTS:
        raise SpecError(f"{where}: the spec has no {parent}. Give the whole list, as in --set '{parent}=[flip]'.")
    if not isinstance(node.value, dict | None):
        raise SpecError(f"{where}: {parent} is {node.show()}, which has no keys. Write --set {parent}=VALUE.")
    node.value, node.text = node.value or {}, None
    child: Node = node.value.setdefault(name, Node(None, where, key_where=where))
    return child


def _item(node: Node, name: str, where: str) -> Node:
    """A list's item by its place, or a step's parameters by its name."""
    items: list[Node] = node.value
    if name.isdecimal() and int(name) < len(items):
        item = items[int(name)]
        if _step_name(item):
            item.value = _as_step(item)
        return item
    named = [item for item in items if _step_name(item) == name]
    if not named:
        raise SpecError(f"{where}: the list has no step '{name}'. It is {node.show()}.")
    if len(named) > 1:
        places = [str(at) for at, item in enumerate(items) if _step_name(item) == name]
        example = where.replace(f".{name}", f".{places[0]}.{name}", 1)
        raise SpecError(f"{where}: there are several steps '{name}', at {' and '.join(places)}. Write {example}=VALUE.")
    named[0].value = _as_step(named[0])
    parameters: Node = named[0].value[name]
    return parameters


def _step_name(item: Node) -> str:
    if isinstance(item.value, dict) and len(item.value) == 1:
        return str(next(iter(item.value)))
    return item.value.lower() if isinstance(item.value, str) else ""


def _as_step(item: Node) -> dict[str, Node]:
    """With its parameters under its name, even if it was a bare name."""
    return item.value if isinstance(item.value, dict) else {_step_name(item): Node(None, item.where)}

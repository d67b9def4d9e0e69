"""Imports go one way, between the packages and inside them."""

import ast
from importlib.util import resolve_name

import pytest

from tests.commands import ROOT

MAY_IMPORT = {
    "vncore": set(),
    "choir": {"vncore"},
    "rist": {"vncore", "choir"},
    "datamodules": {"vncore"},
    "callbacks": {"vncore"},
}
TOOLKIT = "toolkit"  # vncore's other flat modules
LAYERS = {
    "vncore": [
        {"errors", "precision"},
        {"ops"},
        {TOOLKIT},
        *({name} for name in ("io", "store", "inference", "viz", "training", "cli")),
    ],
    "choir": [
        {"networks"},
        {"floors"},
        {"losses", "module", "alignment", "api", "__init__"},
        {"commands"},
        {"__main__"},
    ],
    "rist": [{"networks"}, {"losses", "module", "transfer"}, {"api", "__init__"}, {"commands"}, {"__main__"}],
}
TRAINING_COMMANDS = ("choir.commands.training", "rist.commands.training")


def imports(package):
    """Each module of the package with each module of ours that it imports, and whether by a relative import."""
    for path in (ROOT / package).rglob("*.py"):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                names, relative = [alias.name for alias in node.names], False
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
                names, relative = [f"{base}.{alias.name}" for alias in node.names], node.level > 0
            else:
                continue
            yield from ((module, name, relative) for name in names if name.partition(".")[0] in MAY_IMPORT)


def layer(name):
    package, part = [*name.split("."), "__init__"][:2]
    if not (ROOT / package / part).is_dir() and not (ROOT / package / f"{part}.py").is_file():
        part = "__init__"
    if not any(part in parts for parts in LAYERS[package]):
        assert package == "vncore" and not (ROOT / package / part).is_dir(), f"{package}.{part} has no place in LAYERS"
        part = TOOLKIT
    return next(number for number, parts in enumerate(LAYERS[package]) if part in parts)


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_between_packages(package):
    wrong = []
    for module, name, relative in imports(package):
        if name.startswith(("vncore.callbacks", "vncore.datamodules")):
            allowed = module in TRAINING_COMMANDS
        elif name.partition(".")[0] == package:
            allowed = relative or package in LAYERS  # the wheel holds the other two under other names
        else:
            allowed = name.partition(".")[0] in MAY_IMPORT[package]
        wrong += [] if allowed else [f"{module} imports {name}"]
    assert not wrong


@pytest.mark.parametrize("package", LAYERS)
def test_inside_a_package(package):
    own = [(module, name) for module, name, _ in imports(package) if name.partition(".")[0] == package]
    assert len(own) > 10
    assert not [f"{module} imports {name}" for module, name in own if layer(name) > layer(module)]

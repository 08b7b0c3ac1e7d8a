import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import shilltest

PACKAGE = Path(shilltest.__file__).parent
# A module may import from its own layer and from those above it.
LAYERS = [
    {"__version__", "errors", "files", "text", "progress", "compiling", "memory"},
    {"ratings"},
    {"models", "reports"},
    {"attacks", "auditing"},
    {"detectors", "defenses"},
    {"evaluation"},
    {"paper", "testing"},
    {"cli", "pytest_plugin", "__init__", "__main__"},
]
LAYER = {name: depth for depth, names in enumerate(LAYERS) for name in names}
MODULES = {
    tuple(
        part
        for part in file.relative_to(PACKAGE.parent).with_suffix("").parts
        if part != "__init__"
    ): file
    for file in PACKAGE.rglob("*.py")
}


def imports(file):
    """Also those inside functions, and those for type checks."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((*node.module.split("."), alias.name) for alias in node.names)


def test_imports_point_upwards_only():
    for file in MODULES.values():
        own = LAYER[file.relative_to(PACKAGE).parts[0].removesuffix(".py")]
        for package, *rest in imports(file):
            if package == "shilltest" and rest:
                assert LAYER.get(rest[0], len(LAYERS) - 1) <= own, f"{file} imports {rest[0]}"


def test_no_modules_import_in_a_circle():
    graph = {
        module: {name if name in MODULES else name[:-1] for name in imports(file)} & MODULES.keys()
        for module, file in MODULES.items()
    }
    assert sum(map(len, graph.values())) > len(graph)
    TopologicalSorter(graph).prepare()  # raises CycleError, which names the circle


def test_a_module_name_has_one_meaning():
    # Each command is named after its job, and these name the same role in every package.
    roles = {"base", "lookup", "result", "run", "settings"}
    names = Counter(module[-1] for module in MODULES if "cli" not in module)
    assert [name for name, count in names.items() if count > 1 and name not in roles] == []


def test_the_core_imports_no_recommender_library():
    found = [
        names[0]
        for file in MODULES.values()
        for names in imports(file)
        if names[0] in ("surprise", "implicit", "cornac")
    ]
    assert found == ["surprise"]  # on request, to download "ml-100k"


def test_every_public_name_loads():
    assert all(getattr(shilltest, name) for name in shilltest.__all__)

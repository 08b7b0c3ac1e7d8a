import ast
from pathlib import Path

import shilltest

PACKAGE = Path(shilltest.__file__).parent
# A module may import from its own layer and from those above it.
LAYERS = [
    {"__version__", "errors", "files", "text", "progress", "compiling", "memory"},
    {"ratings"},
    {"attacks", "metrics", "models", "reports"},
    {"detectors", "auditing"},
    {"defenses"},
    {"evaluation"},
    {"paper", "testing"},
    {"cli", "pytest_plugin", "__init__", "__main__"},
]
LAYER = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def imports(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_upwards_only():
    for file in PACKAGE.rglob("*.py"):
        own = LAYER[file.relative_to(PACKAGE).parts[0].removesuffix(".py")]
        for package, *rest in imports(file):
            if package == "shilltest":
                assert LAYER.get(rest[0], len(LAYERS) - 1) <= own, f"{file} imports {rest[0]}"


def test_the_core_imports_no_recommender_library():
    found = {
        (file.name, names[0])
        for file in PACKAGE.rglob("*.py")
        for names in imports(file)
        if names[0] in ("surprise", "implicit", "cornac")
    }
    assert found == {("objects.py", "surprise")}  # on request, to download "ml-100k"


def test_every_public_name_loads():
    assert all(getattr(shilltest, name) for name in shilltest.__all__)

"""Holds the layout that docs/architecture.md describes."""

import ast

from conftest import ROOT

ORDER = [
    "text",
    "documents",
    "corpora",
    "extraction",
    "preparation",
    "modules",
    "components",
    "runtime",
    "evaluation",
    "integrations",
    "cli",
]
FIRST_TO_IMPORT = {"torch": "modules", "transformers": "modules", "allennlp": "components"}
PACKAGE = ROOT / "qfsum_plugin"


def nodes():
    """With the rank of their package. The files beside the packages come before them all."""
    for path in sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}):
        folder, *inner = path.relative_to(PACKAGE).parts
        for node in ast.walk(ast.parse(path.read_bytes())):
            yield f"{path}:{getattr(node, 'lineno', 0)}", ORDER.index(folder) if inner else -1, node


def imported(node):
    if isinstance(node, ast.ImportFrom):
        return [f"{node.module}.{alias.name}" for alias in node.names]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []


def test_imports_point_up_the_list():
    for place, rank, node in nodes():
        for library, package, *_ in (f"{name}.".split(".") for name in imported(node)):
            needed = package if library == "qfsum_plugin" else FIRST_TO_IMPORT.get(library)
            assert needed not in ORDER or ORDER.index(needed) <= rank, place


def test_only_qfsum_compat_reaches_into_other_objects():
    for place, rank, node in nodes():
        if rank == ORDER.index("components") and isinstance(node, ast.Attribute):
            is_private = node.attr.startswith("_") and not node.attr.endswith("__")
            assert not is_private or ast.unparse(node.value) in ("self", "super()"), place

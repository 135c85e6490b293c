"""The shape of the package: what is installed, what imports what, and what an import costs."""

import ast
import graphlib
import subprocess
import sys
import tomllib
import zipfile
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
FOLDERS = sorted({name.split(".")[1] for name in PACKAGES if "." in name})

# What each part may import, besides itself and the small modules at the top.
MAY_IMPORT = {
    "autograd": set(),
    "nn": {"autograd"},
    "optim": {"autograd"},
    "distributions": {"autograd"},
    "utils": {"autograd"},
    "datasets": {"autograd", "utils"},
    "bridge": {"autograd", "nn"},
    "viz": {"autograd", "bridge", "nn", "optim"},
    "expressions": {"autograd", "nn", "viz"},
    "checker": {"autograd", "bridge"},
    "grading": {"autograd", "checker"},
    "tutorials": {"autograd", "checker", "nn", "optim", "utils", "datasets"},
    "playground": {"autograd", "checker", "datasets", "expressions", "nn", "optim", "viz"},
    "cli": set(FOLDERS),
}


def modules():
    for package in PACKAGES:
        for path in ROOT.joinpath(*package.split(".")[1:]).glob("*.py"):
            yield package if path.stem == "__init__" else f"{package}.{path.stem}", package, path


def imports(statements, package, everywhere):
    """What is imported relatively: at import time or, if `everywhere`, inside functions too."""
    for node in statements:
        if isinstance(node, ast.ImportFrom) and node.level:
            home = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{home}.{alias.name}" for alias in node.names)
        elif everywhere:
            yield from imports(ast.iter_child_nodes(node), package, everywhere)


def test_imports_point_one_way():
    for name, package, path in modules():
        folder = f"{name}.".split(".")[1]
        if folder in MAY_IMPORT:
            targets = imports(ast.parse(path.read_bytes()).body, package, everywhere=True)
            used = {target.split(".")[1] for target in targets} & set(FOLDERS)
            assert used <= MAY_IMPORT[folder] | {folder}, name


def test_other_packages_reach_the_engine_only_through_its_exports_and_its_ops():
    for name, package, path in modules():
        if name != "chalkgrad" and not name.startswith("chalkgrad.autograd"):
            for target in imports(ast.parse(path.read_bytes()).body, package, everywhere=True):
                inner = target.removeprefix("chalkgrad.autograd.")
                if inner != target and "." in inner:
                    assert inner.startswith(("ops.", "functional.")), (name, target)


def test_the_engines_folders_import_one_way():
    layers = ["support", "engine", "inplace", "graph", "ops", "kernels", "api", "functional"]
    for name, package, path in modules():
        if name.startswith("chalkgrad.autograd."):
            targets = imports(ast.parse(path.read_bytes()).body, package, everywhere=False)
            used = [layers.index(target.split(".")[2]) for target in targets]
            assert max(used, default=0) <= layers.index(name.split(".")[2]), name


def test_no_import_cycle():
    known = {name for name, _, _ in modules()}
    graph = {
        name: {
            target if target in known else target.rpartition(".")[0]
            for target in imports(ast.parse(path.read_bytes()).body, package, everywhere=False)
        }
        - {name}
        for name, package, path in modules()
    }
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(known)


def test_importing_loads_numpy_and_nothing_heavy(tmp_path):
    program = (
        "import sys; before = set(sys.modules); from chalkgrad import nn, optim, viz\n"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    foreign = {name for name in loaded.split() if not name.startswith("_")}
    assert foreign - sys.stdlib_module_names - {"cython_runtime"} == {"chalkgrad", "numpy"}


def test_the_wheel_holds_the_tree(tmp_path):
    pytest.importorskip("build")
    listing = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    for name in listing:  # a copy, so that the build leaves nothing in the checkout
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes((ROOT / name).read_bytes())
    subprocess.run([sys.executable, "-m", "build", "-q", "--wheel", tmp_path], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        built = {name for name in wheel.namelist() if ".dist-info/" not in name}
    shipped = [
        name
        for name in listing
        if name.split("/")[0] in FOLDERS or ("/" not in name and name.endswith((".py", ".typed")))
    ]
    assert built == {f"chalkgrad/{name}" for name in shipped}

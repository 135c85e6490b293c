"""Every example in the README, the manual and the docstrings runs."""

import doctest
import importlib
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import chalkgrad as cg

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def run(command, folder, **options):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = os.environ | {"PATH": path, "MPLBACKEND": "agg"}
    return subprocess.run(command, cwd=folder, env=settings, capture_output=True, **options)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run(page, tmp_path):
    program = "\n".join(blocks(page, "python"))
    for optional in ("huggingface_hub", "torch"):
        if re.search(rf"^\s*(import|from) {optional}\b", program, re.M):
            pytest.importorskip(optional)
    (tmp_path / "examples.py").write_text(program, "utf-8")
    for block in blocks(page, "python"):
        if name := re.match(r"# (\w+\.py)\n", block):  # a file that a command then reads
            (tmp_path / name[1]).write_text(block, "utf-8")
    done = run([sys.executable, "examples.py"], tmp_path)
    assert done.returncode == 0, done.stderr.decode()
    for line in "\n".join(blocks(page, "bash")).replace("\\\n", " ").splitlines():
        if line.startswith("chalkgrad "):
            done = run(line, tmp_path, shell=True)
            # `check` exits with 1 when it has found a student's mistake.
            allowed = (0, 1) if line.startswith("chalkgrad check") else (0,)
            assert done.returncode in allowed, f"{line}\n{done.stderr.decode()}"
            assert b"Traceback" not in done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.S)
    links = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_docstring_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, results = {"cg": cg, "np": np, "nn": cg.nn}, []
    for package in ["autograd", "nn", "optim", "utils", "datasets", "viz", "grading"]:
        path = importlib.import_module(f"chalkgrad.{package}").__path__
        for found in pkgutil.walk_packages(path, f"chalkgrad.{package}."):
            if ">>>" in Path(found.module_finder.find_spec(found.name).origin).read_text("utf-8"):
                results.append(
                    doctest.testmod(importlib.import_module(found.name), extraglobs=names)
                )
    results.append(
        doctest.testmod(importlib.import_module("chalkgrad.checkpoint"), extraglobs=names)
    )
    failed, attempted = np.sum(results, 0)
    assert attempted and not failed

"""Jinja2 is loaded only to write a page."""

import subprocess
import sys


def test_imports_do_not_load_jinja():
    program = (
        "import sys, chalkgrad.grading.gradescope.container\n"
        "from chalkgrad import viz; viz.explain\n"
        "assert 'jinja2' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)

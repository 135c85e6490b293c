"""`chalkgrad site`: the playground and the manual, as a folder for any file server."""

import argparse
import sys
from pathlib import Path

from ..playground.building import build_site, why_no_manual
from .shell import quoted


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("folder", type=Path, help="a new or empty folder, or an earlier site")
    parser.add_argument("--no-manual", action="store_true", help="build the playground alone")


def run(args: argparse.Namespace) -> int:
    """Build the site, and say how to look at it."""
    obstacle = None if args.no_manual else why_no_manual()
    if obstacle:
        print(f"Note: the site will have no manual, because {obstacle}", file=sys.stderr)
    build_site(args.folder, manual=not (args.no_manual or obstacle), say=print)
    print(f"Wrote {args.folder}. To try it, run this and open http://localhost:8000")
    print(f"  python -m http.server --bind 127.0.0.1 --directory {quoted(args.folder)}")
    return 0

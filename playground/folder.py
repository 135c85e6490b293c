"""Putting a site in its folder. A list of the site's files tells them from anyone else's."""

from pathlib import Path

from ..autograd import InputError
from ..files import write_atomically

LISTING = ".chalkgrad-site"


def check_folder(folder: Path) -> None:
    """Refuse a folder that holds something, and no earlier site. A fresh clone counts as empty."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a new or empty folder.")
    others = sorted(path.name for path in folder.glob("*") if path.name != ".git")
    if others and LISTING not in others:
        raise InputError(
            f"{folder} holds other things, such as {others[0]}. Name a new or empty folder."
        )


def publish(site: Path, folder: Path) -> None:
    """Copy `site` over an earlier one. Files that were added to that, such as a CNAME, stay."""
    check_folder(folder)
    listing = folder / LISTING
    earlier = set(listing.read_text("utf-8").splitlines()) if listing.exists() else set()
    new, present = _files(site), _files(folder)
    if foreign := sorted(new & present - earlier):
        raise InputError(f"the site would overwrite your {folder / foreign[0]}. Move it first.")
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(listing, "\n".join(sorted(new | earlier)))  # in case the copying is cut short
    for name in sorted(new):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, (site / name).read_bytes())
    for name in present & earlier - new:
        (folder / name).unlink()
    write_atomically(listing, "\n".join(sorted(new)))


def _files(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}

"""Downloading a file once. It is put in its place only after pooch has checked it."""

import os
import tempfile
from pathlib import Path

from ..autograd import ChalkgradError
from ..files import write_atomically


class DownloadError(ChalkgradError, OSError):
    """A file could not be fetched, or was not the expected one."""


def cache_folder() -> Path:
    """Where downloads go: $CHALKGRAD_DATA, or else chalkgrad's folder in the user's cache."""
    import pooch

    return Path(os.environ.get("CHALKGRAD_DATA") or pooch.os_cache("chalkgrad")).expanduser()


def fetch(url: str, md5: str, path: Path) -> Path:
    """Download `url` to `path`, with a progress bar. A failure leaves no file behind."""
    import pooch
    from requests import RequestException

    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        # Only its owner can read the file that pooch makes, and a class may share the folder.
        with tempfile.TemporaryDirectory() as folder:
            fetched = pooch.retrieve(url, f"md5:{md5}", path.name, folder, progressbar=True)
            content = Path(fetched).read_bytes()
    except (RequestException, ValueError) as error:
        if isinstance(error, RequestException):
            cause = f"the transfer failed ({error})"
        else:
            cause = "what arrived has the wrong checksum, so it was cut off or is another file"
        raise DownloadError(
            f"could not download {url}: {cause}. Try again, or put a copy in {path.parent}."
        ) from None
    return write_atomically(path, content)

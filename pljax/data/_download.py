"""Downloads with a time-out and a checksum. TFDS's own downloader can wait for ever."""

import hashlib
import logging
import os
from pathlib import Path

from pljax._files import atomic_file, cache_folder, digest
from pljax.data import _tfds
from pljax.errors import InputError

TIMEOUT_SECONDS = 8


def _fetch(url: str, remote: _tfds.Remote, path: Path) -> None:
    import requests

    logging.getLogger("pljax").info("Downloading %s", url)
    checksum = hashlib.sha256()
    with (
        requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as reply,
        atomic_file(path) as file,
    ):
        reply.raise_for_status()
        # The raw stream: a server may call a .gz file "gzip-encoded", and it must stay packed.
        for piece in reply.raw.stream(2**16, decode_content=False):
            checksum.update(piece)
            file.write(piece)
            if file.tell() > remote.size:
                break
        if checksum.hexdigest() != remote.sha256:
            raise ValueError


def download(name: str) -> Path:
    """The folder with the publisher's files, after fetching those that are not there yet."""
    import requests
    import urllib3

    folder, remotes = cache_folder() / "downloads" / name, _tfds.remotes(name)
    folder.mkdir(parents=True, exist_ok=True)
    mirror = os.environ.get("PLJAX_MIRROR", "").rstrip("/")
    for remote in remotes:
        path = folder / remote.filename
        if path.exists() and digest(path) == remote.sha256:
            continue
        url = f"{mirror}/{name}/{remote.filename}" if mirror else remote.url
        try:
            _fetch(url, remote, path)
        except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
            cause = "the file arrived cut short or altered"
            if isinstance(error, requests.HTTPError) and error.response is not None:
                cause = f"the host answered {error.response.status_code}"
            elif isinstance(error, requests.RequestException):
                cause = "the host does not answer"
            raise InputError(
                f"Cannot download {url}: {cause}.\n"
                f"Put {', '.join(each.filename for each in remotes)} in a folder, and pass it "
                "as --data-dir."
            ) from None
    return folder

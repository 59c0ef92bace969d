"""Downloads, by pooch, against the checksums in the catalogue of tensorflow-datasets."""

import functools
import logging
import os
from pathlib import Path
from typing import Any

from pljax._files import cache_folder
from pljax.data import _tfds
from pljax.errors import InputError

TIMEOUT_SECONDS = 5
_RETRIES = 2


def _as_published(size: int, url: str, target: str, _: Any) -> None:
    """Pooch's own downloader unpacks a .gz file that a server calls "gzip-encoded"."""
    import requests
    import urllib3

    logging.getLogger("pljax").info("Downloading %s", url)
    options: Any = {"stream": True, "headers": {"Accept-Encoding": "identity"}}
    with requests.get(url, timeout=TIMEOUT_SECONDS, **options) as reply:
        reply.raise_for_status()
        try:
            Path(target).write_bytes(reply.raw.read(size + 1, decode_content=False))
        except urllib3.exceptions.HTTPError as error:
            raise ValueError from error  # which pooch retries


def download(name: str) -> Path:
    """The folder with the publisher's files, after fetching those that are not there yet."""
    import pooch
    import requests

    folder, remotes = cache_folder() / "downloads" / name, _tfds.remotes(name)
    mirror = os.environ.get("PLJAX_MIRROR", "").rstrip("/")
    urls = {r.filename: f"{mirror}/{name}/{r.filename}" if mirror else r.url for r in remotes}
    checksums: Any = {remote.filename: remote.sha256 for remote in remotes}
    source = pooch.Pooch(folder, "", checksums, urls, retry_if_failed=_RETRIES)
    pooch.get_logger().setLevel(logging.WARNING)
    for remote in remotes:
        try:
            source.fetch(remote.filename, downloader=functools.partial(_as_published, remote.size))  # type: ignore[arg-type]
        except (requests.RequestException, ValueError) as error:
            cause = "the file arrived cut short or altered"
            if isinstance(error, requests.HTTPError) and error.response is not None:
                cause = f"the host answered {error.response.status_code}"
            elif isinstance(error, requests.RequestException):
                cause = "the host does not answer"
            raise InputError(
                f"Cannot download {urls[remote.filename]}: {cause}.\n"
                f"Put {', '.join(urls)} in a folder, and pass it as --data-dir; or name another "
                "host as PLJAX_MIRROR."
            ) from None
    return folder

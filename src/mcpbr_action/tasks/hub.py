"""Data sets on the Hugging Face hub. A copy is what one commit holds, and is written `owner/name@commit`."""

import json
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from mcpbr_action.util.errors import InfraError, McpbrError, UsageError
from mcpbr_action.util.files import replace_file
from mcpbr_action.util.text import one_line

ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(@\w[\w./-]*)?")
PINNED = {
    "SWE-bench/SWE-bench": "c6fe717fd7a4c3ac1daa4055a4fd082c6a1d28a2",
    "SWE-bench/SWE-bench_Lite": "b0dde1093fe417d83b7184254edf8199c1f0dff5",
    "SWE-bench/SWE-bench_Verified": "78f471bf655a3137b2e8a75af1501690ec009ec3",
}
_COMMIT = re.compile(r"[0-9a-f]{40}")
_DOWNLOADS_AT_ONCE = 8


def commit_of(dataset: str, earlier: str | None) -> str:
    """The one that `dataset` names, else the pinned one, else that of an `earlier` run, else the newest."""
    name, _, revision = dataset.partition("@")
    revision = revision or PINNED.get(name) or earlier or "main"
    if _COMMIT.fullmatch(revision):
        return revision
    from huggingface_hub import dataset_info

    with _explaining(name, revision):
        return str(dataset_info(name, revision=revision).sha)


def file_names(copy: str) -> list[str]:
    """Kept beside the files, so that a copy which is in the cache needs no request."""
    from huggingface_hub import list_repo_files

    name, _, commit = copy.partition("@")
    with _explaining(name, commit):
        kept = cache_folder(copy).with_suffix(".json")
        if not kept.is_file():
            names = sorted(list_repo_files(name, repo_type="dataset", revision=commit))
            replace_file(kept, json.dumps(names).encode(), InfraError)
        return list(json.loads(kept.read_bytes()))


def download_file(copy: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    name, _, commit = copy.partition("@")
    with _explaining(name, commit):
        folder = cache_folder(copy)
        return Path(hf_hub_download(name, file, repo_type="dataset", revision=commit, local_dir=folder))


def download_all(copy: str) -> Path:
    """Not with `snapshot_download`, which hands back half a copy when the hub does not answer."""
    with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
        list(pool.map(partial(download_file, copy), file_names(copy)))
    return cache_folder(copy)


def cache_folder(copy: str) -> Path:
    """Not the library's usual one, which holds links that mean nothing in a container."""
    from huggingface_hub import cached_assets_path

    name, _, commit = copy.partition("@")
    return cached_assets_path("mcpbr-action", namespace=name, subfolder=commit).resolve()


@contextmanager
def _explaining(name: str, revision: str) -> Iterator[None]:
    from huggingface_hub import errors

    try:
        yield
    except McpbrError:
        raise
    except errors.RevisionNotFoundError:
        raise UsageError(
            f"{name} has no revision `{revision}`; name another, or the newest with `dataset: {name}@main`."
        ) from None
    except errors.RepositoryNotFoundError:
        raise UsageError(
            f"{name} is neither a local path nor a data set that the Hugging Face hub offers."
        ) from None
    except Exception as error:
        # The library lets through the errors of its HTTP client and of the file system.
        raise InfraError(f"Cannot download {name}: {_cause(error)}") from error


def _cause(error: BaseException) -> str:
    """The library words a refusal as a missing file, and keeps the refusal as that error's cause."""
    if getattr(getattr(error, "response", None), "status_code", None) == 429:
        return (
            "the Hugging Face hub is limiting requests (429); set HF_TOKEN for a higher limit, or try later."
        )
    return _cause(error.__cause__) if error.__cause__ else one_line(str(error))

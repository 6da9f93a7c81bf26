"""Single files of a data set on the Hugging Face hub, for those that are more than a table."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mcpbr_action.core.errors import InfraError, UsageError
from mcpbr_action.core.text import one_line


def download_file(dataset: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download

    with _downloading(dataset) as folder:
        return Path(hf_hub_download(dataset, name, repo_type="dataset", local_dir=folder))


def download_all(dataset: str) -> Path:
    from huggingface_hub import snapshot_download

    with _downloading(dataset) as folder:
        return Path(snapshot_download(dataset, repo_type="dataset", local_dir=folder))


@contextmanager
def _downloading(dataset: str) -> Iterator[Path]:
    """Gives a folder in the library's cache. Its usual one holds links, which mean nothing in a container."""
    from huggingface_hub import cached_assets_path, errors
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    try:
        yield cached_assets_path("mcpbr-action", namespace=dataset)
    except errors.RepositoryNotFoundError:
        raise UsageError(
            f"{dataset} is neither a local path nor a data set that the Hugging Face hub offers."
        ) from None
    except Exception as error:
        # The library lets through the errors of its HTTP client and of the file system.
        raise InfraError(f"Cannot download {dataset}: {one_line(str(error))}") from error

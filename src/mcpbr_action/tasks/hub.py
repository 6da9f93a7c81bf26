"""Data sets on the Hugging Face hub: as a table, or as single files where they are more than that."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mcpbr_action.util.errors import InfraError, UsageError
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import one_line


def download_table(dataset: str, split: str) -> list[Json]:
    import datasets
    from datasets.exceptions import DataFilesNotFoundError, DatasetNotFoundError

    datasets.disable_progress_bars()
    # It would also ask a second service for column types, and wait up to 100 s for it.
    datasets.config.USE_PARQUET_EXPORT = False
    with _explaining(dataset, DatasetNotFoundError, DataFilesNotFoundError):
        splits = datasets.load_dataset(dataset)
    if split not in splits:
        raise UsageError(f"{dataset} has no `{split}` split; download the one you want.")
    return list(splits[split].to_list())


def download_file(dataset: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download

    with _cache_folder(dataset) as folder:
        return Path(hf_hub_download(dataset, name, repo_type="dataset", local_dir=folder))


def download_all(dataset: str) -> Path:
    from huggingface_hub import snapshot_download

    with _cache_folder(dataset) as folder:
        return Path(snapshot_download(dataset, repo_type="dataset", local_dir=folder))


@contextmanager
def _cache_folder(dataset: str) -> Iterator[Path]:
    """Not the library's usual one, which holds links that mean nothing in a container."""
    from huggingface_hub import cached_assets_path, errors
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    with _explaining(dataset, errors.RepositoryNotFoundError):
        yield cached_assets_path("mcpbr-action", namespace=dataset)


@contextmanager
def _explaining(dataset: str, *not_found: type[Exception]) -> Iterator[None]:
    try:
        yield
    except not_found:
        raise UsageError(
            f"{dataset} is neither a local path nor a data set that the Hugging Face hub offers."
        ) from None
    except Exception as error:
        # The libraries let through the errors of several HTTP clients and file systems.
        raise InfraError(f"Cannot download {dataset}: {one_line(str(error))}") from error

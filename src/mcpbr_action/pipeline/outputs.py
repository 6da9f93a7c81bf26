"""The views of a run that its folder holds."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from mcpbr_action import store
from mcpbr_action.core.errors import InfraError
from mcpbr_action.core.record import Run
from mcpbr_action.report.junit import junit_xml
from mcpbr_action.report.markdown import render_summary


def write_outputs(folder: store.RunFolder, run: Run, copies: Mapping[str, Path]) -> None:
    folder.save_record(store.RESULTS, run)
    folder.save(store.JUNIT, junit_xml(run))
    folder.save(store.SUMMARY, render_summary(run).encode())
    for name, target in copies.items():
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder.path / name, target)
        except shutil.SameFileError:
            continue
        except OSError as error:
            raise InfraError(f"Cannot write {target}: {error.strerror}.") from None

"""The commit that a local run measures."""

import contextlib
import os
import subprocess
from datetime import UTC, datetime

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.record.base import Origin


def origin_of(checkout: Checkout) -> Origin:
    origin = Origin(timestamp=datetime.now(UTC))
    # The Action has its event to go by, and runs nothing in a checkout that it does not trust.
    if not checkout.confined:
        with contextlib.suppress(OSError, subprocess.SubprocessError, ValueError):
            found = subprocess.run(
                ["git", "rev-parse", "HEAD", "--abbrev-ref", "HEAD"],
                cwd=checkout.root,
                env={"PATH": os.environ.get("PATH", os.defpath)},
                capture_output=True,
                text=True,
                check=True,
                timeout=10,
            )
            origin.commit, branch = found.stdout.split()
            origin.ref = None if branch == "HEAD" else branch
    return origin

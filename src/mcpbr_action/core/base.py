"""The base of everything that is stored in a run folder."""

import hashlib
import json
from typing import Any

from pydantic import BaseModel, ConfigDict

Json = dict[str, Any]


class Record(BaseModel):
    model_config = ConfigDict(extra="ignore", allow_inf_nan=False)


def digest(*parts: Any) -> str:
    """A short, stable fingerprint of JSON data."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]

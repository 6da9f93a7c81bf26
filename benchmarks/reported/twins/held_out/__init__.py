"""The twins of the held-out set. Do not read them while you work on the checks."""

from . import (
    bugs_of_definition,
    bugs_of_local_work,
    bugs_of_start,
    bugs_of_web_api,
    harmless_behaviour,
    harmless_definitions,
)

MODULES = [
    bugs_of_definition,
    bugs_of_local_work,
    bugs_of_start,
    bugs_of_web_api,
    harmless_behaviour,
    harmless_definitions,
]

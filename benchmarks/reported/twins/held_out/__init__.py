"""The twins of the held-out set. Do not read them while you work on the checks."""

from . import (
    bugs_of_definition,
    bugs_of_local_work,
    bugs_of_reply,
    bugs_of_request,
    bugs_of_serving,
    harmless_definitions,
    harmless_requests,
    harmless_results,
)

MODULES = [
    bugs_of_definition,
    bugs_of_local_work,
    bugs_of_reply,
    bugs_of_request,
    bugs_of_serving,
    harmless_definitions,
    harmless_requests,
    harmless_results,
]

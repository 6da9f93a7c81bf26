"""Starts one twin: `python -m twins NAME before|after [--port N]`.

Each twin is a function of a module below. It is told whether to take the form after the change, which
for a bug is the faulty one.
"""

import argparse

from . import (
    bugs_of_definition,
    bugs_of_dispatch,
    bugs_of_listing,
    bugs_of_local_answers,
    bugs_of_local_state,
    bugs_of_local_work,
    bugs_of_query_and_body,
    bugs_of_reply,
    bugs_of_request,
    bugs_of_serving,
    bugs_of_start,
    harmless_behaviour,
    harmless_definitions,
    harmless_inside,
    harmless_outside,
    harmless_requests,
    harmless_results,
    held_out,
)
from .protocol import Server, serve_http, serve_stdio

_MODULES = [
    bugs_of_definition,
    bugs_of_dispatch,
    bugs_of_listing,
    bugs_of_local_answers,
    bugs_of_local_state,
    bugs_of_local_work,
    bugs_of_query_and_body,
    bugs_of_reply,
    bugs_of_request,
    bugs_of_serving,
    bugs_of_start,
    harmless_behaviour,
    harmless_definitions,
    harmless_inside,
    harmless_outside,
    harmless_requests,
    harmless_results,
    *held_out.MODULES,
]
TWINS = {
    name.replace("_", "-"): value
    for module in _MODULES
    for name, value in vars(module).items()
    if not name.startswith("_") and getattr(value, "__module__", None) == module.__name__
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=TWINS, metavar="NAME")
    parser.add_argument("form", choices=["before", "after"])
    parser.add_argument("--port", type=int)
    arguments = parser.parse_args()
    server = Server()
    TWINS[arguments.name](server, arguments.form == "after")
    if arguments.port:
        serve_http(server, arguments.port)
    else:
        serve_stdio(server)

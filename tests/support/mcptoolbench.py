"""Rows in MCPToolBench++'s format, of our own making."""

import json


def label(name, similar=(), **arguments):
    return {"name": name, "input": arguments, "similar_tools": [{"name": each} for each in similar]}


def row(uuid, *labels, category="depot"):
    return {"uuid": uuid, "category": category, "query": f"Request {uuid}.", "function_call_label": labels}


def write_set(file, *rows):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(rows))
    return file

"""Tool definitions with nothing wrong in them."""

TEXT = {"type": "string", "description": "The order's id, such as A-17."}


def tool(
    name="get_order", description="Return one order with its items and status.", properties=None, **schema
):
    properties = {"id": TEXT} if properties is None else properties
    return {
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties, **schema},
    }


def many_tools(count):
    return [tool(f"get_ledger_{n}", f"Return the balance of ledger {n}.") for n in range(count)]

"""The MCP server that the `mcp` tasks use. It changes nothing outside itself."""

from mcp.server.fastmcp import FastMCP

server = FastMCP("shop", log_level="ERROR")
_STOCK = {"kettle": 83, "toaster": 26, "blender": 0}
_ORDERS = {5519: "Being packed.", 5520: "Shipped on 4 May with Nordpost."}


def _product(name: str) -> str:
    if (product := name.lower().removesuffix("s")) not in _STOCK:
        raise ValueError(f"No product {name!r}. The products are {', '.join(_STOCK)}.")
    return product


@server.tool()
def stock(product: str) -> str:
    """How many of a product are in stock."""
    return f"{_STOCK[_product(product)]} in stock"


@server.tool()
def order_status(order_id: int) -> str:
    """Where an order is."""
    return _ORDERS.get(order_id, "No such order.")


@server.tool()
def reserve(product: str, quantity: int, customer: str) -> str:
    """Set products aside for a customer."""
    return f"Reserved {quantity} of {_product(product)} for {customer}."


if __name__ == "__main__":
    server.run()

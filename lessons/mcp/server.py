"""The other end: a whole MCP server. Any MCP client can use it, not only this agent."""

from mcp.server import MCPServer

server = MCPServer("example")


@server.tool()  # makes a schema from the annotations and the docstring
def count_letter(text: str, letter: str) -> int:
    """Count how often a letter occurs in a text, in upper or lower case."""
    if len(letter) != 1:
        raise ValueError("give exactly one letter")
    return text.lower().count(letter.lower())


if __name__ == "__main__":
    server.run()  # reads requests from standard input, and writes replies to standard output

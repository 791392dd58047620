"""The runner: tools, the durable loop and model providers."""

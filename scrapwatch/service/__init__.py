"""The running monitor: what feeds the engine, and what it tells the outside."""

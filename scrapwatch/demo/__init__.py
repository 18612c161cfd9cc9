"""A simulated plant. Nothing outside the `demo` command imports it."""

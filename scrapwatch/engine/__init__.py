"""When a window runs, and what it stores."""

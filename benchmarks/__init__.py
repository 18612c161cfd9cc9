"""Speed and memory, as ratios measured in one run. Start one with `python -m benchmarks.NAME`."""

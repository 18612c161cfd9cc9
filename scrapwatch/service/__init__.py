"""The running monitor: one writer, a scheduler, and workers for the analyses."""

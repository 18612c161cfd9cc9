"""What differs between two groups of parts, beyond what drift alone would bring."""

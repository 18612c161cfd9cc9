"""Results in words, once. `terminal.py` and the template `blocks.html` only lay them out."""

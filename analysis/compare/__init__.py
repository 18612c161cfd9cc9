"""How well classifiers predict an error code, and how good each method's ranking is, on parts they never saw."""

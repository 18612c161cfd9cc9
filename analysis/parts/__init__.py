"""Records to parts, and parts to each code's data set. Only this package decides which columns and parts count."""

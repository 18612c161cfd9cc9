"""Tables in, frozen results out. No clock, file, network or database."""

"""What an engineer looks at for themselves: a line over time, one feature, one part."""

"""Readings by time, such as a hall's humidity, as features of the parts that passed meanwhile."""

"""Reads topics from an MQTT broker."""

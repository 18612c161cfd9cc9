"""Decides which features are causes of an error code, and says so in sentences that can be checked."""

"""Orders an error code's features by how much they say about its failures."""

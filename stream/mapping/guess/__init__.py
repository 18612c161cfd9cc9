"""What a file shows of how it is to be read. Each guess fills keys of a `Mapping` that the user left open."""

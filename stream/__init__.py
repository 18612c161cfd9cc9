"""Records in and out: formats, mappings, and the files, folders and brokers that they come from."""

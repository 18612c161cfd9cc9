"""Records in and out: decoding, field mapping, files and Kafka."""

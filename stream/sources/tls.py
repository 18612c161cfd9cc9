"""The certificates of a connection to a broker."""

import os
import ssl

from stream.errors import InputError


def tls_context(
    table: str, ca_file: str | None, certificate_file: str | None, key_file: str | None, key_password_variable: str
) -> ssl.SSLContext:
    """`table` is where the settings name these files."""
    try:
        context = ssl.create_default_context(cafile=ca_file)
        if certificate_file:
            context.load_cert_chain(certificate_file, key_file, os.environ.get(key_password_variable, ""))
    except OSError as error:
        raise InputError(f"{table}.ca_file, certificate_file or key_file cannot be loaded: {error}") from error
    return context

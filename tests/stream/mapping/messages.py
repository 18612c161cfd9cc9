"""A plant's messages and mappings, as tests write them."""

import json
import tomllib

import msgspec

from stream.errors import InputError
from stream.mapping.mapping import Mapping
from stream.mapping.messages import message_reader

PART = {"part": "P1", "time": "2026-03-02T06:00:00Z"}


def mapping_of(settings):
    return msgspec.convert(tomllib.loads(settings), Mapping)


def reader_of(mapping):
    """Reads one message, and raises the reason why it would be kept as rejected."""
    outcomes = message_reader(mapping)

    def one(payload):
        ((record, reason),) = outcomes([payload])
        if reason:
            raise InputError(reason)
        return record

    return one


def read(settings, message):
    return reader_of(mapping_of(settings))(message if isinstance(message, bytes) else json.dumps(message).encode())

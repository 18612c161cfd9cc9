"""A plant's messages and mappings, as tests write them."""

import json
import tomllib

import msgspec

from stream.mapping.fields import FieldMapping
from stream.mapping.reader import message_reader

PART = {"part": "P1", "time": "2026-03-02T06:00:00Z"}


def mapping_of(settings):
    return msgspec.convert(tomllib.loads(settings), FieldMapping)


def read(settings, message):
    return message_reader(mapping_of(settings))(message if isinstance(message, bytes) else json.dumps(message).encode())

"""Bounds on input, far above real use. They keep one faulty sender from exhausting the monitor."""

MAX_RECORD_BYTES = 4 * 2**20
MAX_SIGNAL_BYTES = 32 * 2**20
MAX_NESTING = 32  # of a plant's own JSON; a record has three levels
MAX_NAME_LENGTH = 256
MAX_VALUES_PER_RECORD = 20_000
MAX_COMPONENTS_PER_RECORD = 200
MAX_NAMES_PER_LINE = 50_000
MAX_TAGS_PER_LINE = 2_000  # that are joined to parts; those with the most readings
MAX_CODES_PER_LINE = 1_000
MAX_STATIONS_PER_LINE = 500
MAX_MEASURES_PER_LINE = 200
MAX_LINES = 2_000

class InputError(Exception):
    """A file or message cannot be read. Trying again will not help; the message names the cause."""


class DeliveryError(Exception):
    """A broker, registry or monitor is out of reach or refuses. Trying again may help."""

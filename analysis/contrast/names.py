"""What a column's name says about its values."""

import re

import numpy as np
import pandas as pd

from analysis.parts.assembly import as_labels
from analysis.vocabulary import words

PRODUCTS = {"product", "variant", "type", "model", "article", "sku", "recipe", "family", "mold", "mould"}
PRODUCTS |= {"produkt", "variante", "typ", "artikel", "sachnummer", "품번", "품목", "품명", "제품", "금형"}
PLACES = {"carrier", "nest", "cavity", "fixture", "track", "lane", "machine", "tool", "lot", "batch", "operator"}
LABELS = {"code", "id", "no", "nr", "number", "name", "part"}
MOST_LEVELS = 200


def names_products(name: str) -> bool:
    """`mold_code` does, and `mold_temp` does not."""
    own = _own_words(name)
    return bool(own & PRODUCTS) and own <= PRODUCTS | LABELS


def as_meant(name: str, column: pd.Series) -> pd.Series:
    """The numbers of moulds or carriers are names, whose mean says nothing."""
    own = _own_words(name)
    if column.dtype.kind != "f" or not own & (PRODUCTS | PLACES) or own - PRODUCTS - PLACES - LABELS:
        return column
    codes, numbers = pd.factorize(column, sort=True)
    if len(numbers) > MOST_LEVELS or np.any(numbers % 1):
        return column
    return pd.Series(pd.Categorical.from_codes(codes, as_labels(pd.Series(numbers))), column.index, name=name)


def _own_words(name: str) -> set[str]:
    """Without its station."""
    return words(re.sub(r"^.*[./](?=.)", "", name))

"""Every operation, written once for clients and for plans."""

from .group import Group
from .order import Order
from .quantized import Quantize
from .sample import Sample
from .select import Select


class Operations(Order, Select, Group, Sample, Quantize):
    """One order underlies every operation.

    It is stable in both directions, and -0.0 equals +0.0. All NaNs (and NaT) are equal, and go last
    in both directions, or first with `nans="first"`. Values come back with the bits they had.
    `axis=None` flattens.
    """

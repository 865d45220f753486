"""The data that the stages hand to one another."""

from labelscan.model.census import (
    BANDS,
    CTIME,
    DETAIL,
    DOWN,
    EMPTY,
    FAILED,
    FIT_ELSEWHERE,
    FIT_HERE,
    FIT_SIDE,
    FLIP,
    IMAGE_KEY,
    INNER_RUNS,
    MEMBER_SEPARATOR,
    NON_FINITE,
    OF_ANOTHER,
    PIXELS,
    RAMPS,
    RIGHT,
    SCHEMA,
    SIZE,
    SPIKES,
    Census,
    DecoderName,
    Sample,
    gather_stretches,
    is_blank,
    narrowed,
)
from labelscan.model.column import Column
from labelscan.model.counter import LabelCounter, other_of
from labelscan.model.layout import (
    HIDDEN,
    LITTER,
    Basis,
    Layout,
    Placement,
    Role,
    Selection,
    ending_in,
    is_hidden,
    places_in,
    prefix_of,
)
from labelscan.model.pairs import Pairs
from labelscan.model.spec import VOID, Spec, checked_spec
from labelscan.model.splits import (
    IMAGE_WORD,
    folder_splits,
    folders_of,
    in_image_folder,
    read_split,
    splits_of,
    words_of,
)
from labelscan.model.totals import Totals, sum_by_value
from labelscan.model.traits import UNKNOWN, Details, Header, Shape, Traits, flags
from labelscan.model.values import (
    ROUND_TOLERANCE,
    Counts,
    Flags,
    Integers,
    Kind,
    Number,
    Other,
    Value,
    ascending_order,
    decode_values,
    is_float,
    json_value,
    numbers_of,
    plain_value,
)

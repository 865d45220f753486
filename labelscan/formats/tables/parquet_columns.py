"""The label column of a Parquet file, through pyarrow."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, BinaryIO

import numpy as np
import pyarrow.parquet
from pyarrow import types

from labelscan.common import UnreadableError, UsageError
from labelscan.formats.format import BLOCK_BYTES, refusing
from labelscan.formats.tables.columns import Candidate, choose_column, content_of
from labelscan.formats.tables.parquet_pages import longest_row, page_sizes
from labelscan.formats.tables.row_locations import Block, Gaps
from labelscan.model import Selection
from labelscan.storage import Source

_ROWS_PER_BATCH = 1 << 14
_VALUES_PER_BATCH = 1 << 20  # A row may be a whole mask, as nested lists.
_SAMPLE_ROWS = 200
_OPTIONS = {"buffer_size": BLOCK_BYTES, "pre_buffer": False, "page_checksum_verification": True}
_MAX_ROW_VALUES = 1 << 24  # pyarrow takes about 40 bytes for each value of a row.
_MAX_PAGE_BYTES = 256 << 20
_MAX_LABEL_BYTES = 1024  # A dictionary can repeat one long text in every row.
_PAGE_OVER_FILE = 4  # A page of large images may be as large as its file, which is no surprise.


class Table:
    """A field inside a struct, or inside a list of structs, is a column too: `objects.category`."""

    def __init__(self, stream: BinaryIO, source: Source, wanted: str | None) -> None:
        path, self._source = source.path, source
        self.file = pyarrow.parquet.ParquetFile(stream, **_OPTIONS)
        leaves = [leaf for field in self.file.schema_arrow for leaf in _leaves((field.name,), field.type)]
        self.columns = [Candidate(".".join(names), holds) for names, holds in leaves]
        self.position = choose_column(path, self.columns, wanted)
        self._names, holds = leaves[self.position]
        self.column = Candidate(".".join(self._names), holds)
        if holds == "lists of images":
            raise UsageError(
                f"{path}: images inside lists or fields, as in {self.column.name!r}, are not read"
            )
        self._check_pages()
        if holds != "images" and (texts := self._dictionaries()):
            self.file = pyarrow.parquet.ParquetFile(stream, read_dictionary=texts, **_OPTIONS)
        if holds == "text":  # Which may be digits
            sample = [cell for _, cells in self.leaves(Gaps("row"), _SAMPLE_ROWS) for cell in cells.tolist()]
            self.column = self.column._replace(holds=content_of(map(str, sample)))

    def _check_pages(self) -> None:
        for _, _, chunk in self._chunks():
            most = max(_MAX_PAGE_BYTES, _PAGE_OVER_FILE * chunk.total_compressed_size)
            if chunk.total_uncompressed_size > most:
                with self._source.open() as file:
                    if any(size > most for size in page_sizes(file, chunk)):
                        raise UnreadableError(
                            f"a page unpacks to over {most >> 20} MiB, the limit; write it with smaller pages"
                        )

    def _dictionaries(self) -> list[str]:
        """The text leaves that can stay as indices into their dictionary. pyarrow's delta decoders cannot."""
        chunks = [chunk for _, _, chunk in self._chunks() if chunk.physical_type == "BYTE_ARRAY"]
        deltas = {chunk.path_in_schema for chunk in chunks if "DELTA" in "".join(chunk.encodings)}
        return sorted({chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page} - deltas)

    @cached_property
    def _longest_row(self) -> int:
        """In a small row group the average stands for it, since the whole group fits into memory."""
        longest = 0
        for rows, deepest_level, chunk in self._chunks():
            longest = max(longest, chunk.num_values // max(1, rows))
            if deepest_level and chunk.num_values > _MAX_ROW_VALUES >= longest:
                with self._source.open() as file:
                    longest = max(longest, longest_row(file, chunk, deepest_level))
        if longest > _MAX_ROW_VALUES:
            raise UnreadableError(f"a row has over {_MAX_ROW_VALUES:,} values, the limit; store masks as PNG")
        return longest

    def batches(self, rows: int) -> Iterator[Any]:
        """No batch spans two row groups, whose dictionaries differ."""
        for group in range(self.file.num_row_groups):
            for batch in self.file.iter_batches(rows, [group], [self._names[0]], use_threads=False):
                yield batch[self._names[0]]

    def leaves(self, gaps: Gaps, sample_rows: int = 0) -> Iterator[Block]:
        """The column's values with their rows. An empty list is a sample without objects, and no gap."""
        start = 0
        most_rows = _VALUES_PER_BATCH // (self._longest_row + 1) + 1
        for values in self.batches(min(sample_rows or _ROWS_PER_BATCH, most_rows)):
            rows, names = np.arange(start, start + len(values)), list(self._names[1:])
            start += len(values)
            while True:
                if values.null_count:
                    filled = values.is_valid().to_numpy(zero_copy_only=False)
                    gaps.note(*rows[~filled].tolist())
                    rows, values = rows[filled], values.drop_null()
                if isinstance(values, pyarrow.ExtensionArray):
                    values = values.storage
                elif types.is_dictionary(values.type):
                    values = self._decoded(values)
                elif _is_list(values.type):
                    rows, values = np.repeat(rows, values.value_lengths().to_numpy()), values.flatten()
                elif names:
                    values = values.field(names.pop(0))
                else:
                    break
            numbers = values.to_numpy(zero_copy_only=False)
            yield rows, numbers if numbers.dtype.kind in "biuf" else numbers.astype(object)
            if sample_rows:
                return
        if start != self.file.metadata.num_rows:
            raise UnreadableError(
                f"damaged: {start:,} rows where it declares {self.file.metadata.num_rows:,}"
            )

    def _decoded(self, values: Any) -> Any:
        import pyarrow.compute

        is_text = values.type.value_type in (pyarrow.string(), pyarrow.large_string())
        if is_text and (pyarrow.compute.binary_length(values.dictionary).to_numpy() > _MAX_LABEL_BYTES).any():
            raise UsageError(
                f"{self._source.path}: column {self.column.name!r} holds long texts, not labels; "
                "choose another with --column"
            )
        return values.dictionary_decode()

    def chunk_sizes(self) -> list[int]:
        """The bytes that the column takes in each row group, once decompressed."""
        return [one.total_uncompressed_size for _, _, one in self._chunks()]

    def _chunks(self) -> Iterator[tuple[int, int, Any]]:
        """The metadata of all that `batches` reads, after its group's rows and how deep its lists nest."""
        leaves = enumerate(map(self.file.schema.column, range(self.file.metadata.num_columns)))
        own = {at: leaf for at, leaf in leaves if f"{leaf.path}.".startswith(f"{self._names[0]}.")}
        for group in map(self.file.metadata.row_group, range(self.file.num_row_groups)):
            yield from (
                (group.num_rows, leaf.max_repetition_level, group.column(at)) for at, leaf in own.items()
            )

    def plain_dtype(self) -> str | None:
        """NumPy's name for the column's type, where each row is one number."""
        kind = self.file.schema_arrow.field(self._names[0]).type
        is_plain = types.is_boolean(kind) or types.is_integer(kind) or types.is_floating(kind)
        return str(np.dtype(kind.to_pandas_dtype()).name) if is_plain else None

    def class_names(self) -> list[str]:
        """Of a Hugging Face ClassLabel."""
        described = (self.file.schema_arrow.metadata or {}).get(b"huggingface", b"{}")
        try:
            feature = json.loads(described)["info"]["features"]
            for name in (*self._names, "names"):
                while isinstance(feature, list) or name not in feature:  # A list, in either spelling
                    feature = feature[0] if isinstance(feature, list) else feature["feature"]
                feature = feature[name]
            return list(map(str, feature))
        except (ValueError, LookupError, TypeError):
            return []


@contextmanager
def opened(source: Source, selection: Selection) -> Iterator[Table]:
    with source.open() as stream, refusing("truncated or damaged: not valid Parquet"):
        yield Table(stream, source, selection.column or selection.key)


def _leaves(names: tuple[str, ...], kind: Any) -> Iterator[tuple[tuple[str, ...], str]]:
    if len(names) == 1 and _is_image(kind):
        yield names, "images"
        return
    while _is_list(kind := getattr(kind, "storage_type", kind)) or types.is_dictionary(kind):
        kind = kind.value_type
    if _is_image(kind) and types.is_struct(kind):
        yield names, "lists of images"
    elif types.is_struct(kind):
        for field in kind:
            yield from _leaves((*names, field.name), field.type)
    elif types.is_integer(kind) or types.is_boolean(kind):
        yield names, "integers"
    else:
        yield names, "fractions" if types.is_floating(kind) else "text"


def _is_image(kind: Any) -> bool:
    if types.is_struct(kind) and kind.get_field_index("bytes") >= 0:
        kind = kind.field("bytes").type
    return bool(types.is_binary(kind) or types.is_large_binary(kind))


def _is_list(kind: Any) -> bool:
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))

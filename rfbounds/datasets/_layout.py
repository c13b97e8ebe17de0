"""Find the table in a delimited text file: its delimiter, its header and its rows."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import chain, filterfalse, islice, pairwise
from typing import NamedTuple

from rfbounds.datasets._numbers import is_missing, looks_numeric
from rfbounds.errors import InputError

DELIMITERS = ("\t", ";", "|", ",", " ")
SAMPLE_ROWS = 200
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average)\s*(:|\(.*\))?", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]
    text: str

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


@dataclass
class Layout:
    """`rows` holds the text of each data row, and `lines` where it starts in the file."""

    delimiter: str
    width: int
    header: list[str] | None
    rows: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def name_key(name: object) -> str:
    """Names match whatever their case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_\-]+", "", str(name)).casefold()


def find_layout(
    text: str, where: str, wanted: Collection[str], delimiter: str | None, header: bool | None
) -> Layout:
    """`wanted` names columns that the caller will ask for, which helps to tell the header from a title."""
    lines = text.split("\n")
    delimiter = delimiter or _likeliest_delimiter(lines, where)
    sample = list(islice(_rows(lines, delimiter, where), SAMPLE_ROWS))
    width, numeric = _shape(sample)
    first, names = _start(sample, width, numeric, where, {name_key(name) for name in wanted}, header)
    layout = Layout(delimiter, width, names and _aligned(names, width, sample[first:], where))
    if names and looks_numeric(names.cells[-1]) and not header:
        layout.notes.append(f"took line {names.line} as the header")
    skipped = [row.line for row in sample[:first] if row is not names]
    stray: list[Row] = []
    for row in islice(_rows(lines, delimiter, where, strip=False), first, None):
        if names and row.text == names.text:
            skipped.append(row.line)
        elif _is_remark(row, numeric):
            stray.append(row)
        elif stray or len(row.cells) < width or any(map(str.strip, row.cells[width:])):
            bad = (stray or [row])[0]
            raise InputError(
                f"{where}, line {bad.line}: {bad.text.strip()[:40]!r} is not a row of {width} fields like the "
                "others; complete it or remove it"
            )
        else:
            last = row
            layout.rows.append(row.text)
            layout.lines.append(row.line)
    if len(layout.rows) > 1 and _is_total(last, layout.rows):
        del layout.rows[-1]
        skipped.append(layout.lines.pop())
    if skipped := skipped + [row.line for row in stray]:
        listed = ", ".join(map(str, skipped[:5])) + ", ..." * (len(skipped) > 5)
        layout.notes.append(f"skipped {len(skipped)} line(s) that are not data: {listed}")
    if not layout.rows:
        raise InputError(f"{where} has no rows of data; check the file")
    return layout


def _rows(lines: list[str], delimiter: str, where: str, *, strip: bool = True) -> Iterator[Row]:
    """Yield the rows that are neither blank nor comments."""
    taken: list[str] = []

    def feed() -> Iterator[str]:
        for line in lines:
            # "# a,b" is a header as NumPy writes it, and "#1, 2" a row.
            parts = line.replace(", ", "") if line.startswith("# ") else line
            is_comment = not taken and line.startswith("#") and delimiter not in parts
            taken.append("" if is_comment else line.replace("\t", " ").strip() if delimiter == " " else line)
            yield taken[-1] + "\n"

    reader = csv.reader(feed(), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                text = "\n".join(taken)
                if len(taken) > 1 and reader.line_num == len(lines) and text.count('"') % 2:
                    raise csv.Error("a quote is never closed")
                yield Row(
                    reader.line_num - len(taken) + 1, [c.strip() for c in cells] if strip else cells, text
                )
            taken.clear()
    except csv.Error as error:
        raise InputError(
            f"{where}, line {reader.line_num - len(taken) + 1}: {error}; check the quotes"
        ) from None


def _shape(sample: list[Row]) -> tuple[int, list[int]]:
    """Return the usual number of fields, and the columns that mostly hold numbers."""
    rows = [row.cells for row in sample if any(map(looks_numeric, row.cells))]
    if not rows:
        return 0, []
    width = Counter(map(len, rows)).most_common(1)[0][0]
    columns = zip(*(cells for cells in rows if len(cells) == width), strict=True)
    known = ([cell for cell in column if not is_missing(cell)] for column in columns)
    return width, [
        i for i, cells in enumerate(known) if cells and 2 * sum(map(looks_numeric, cells)) >= len(cells)
    ]


def _likeliest_delimiter(lines: list[str], where: str) -> str:
    """Choose the one that turns the largest share of the text into numbers."""
    shares = {}
    for delimiter in DELIMITERS:
        try:
            sample = list(islice(_rows(lines, delimiter, where), SAMPLE_ROWS))
        except InputError:
            if any(delimiter in line for line in lines[:SAMPLE_ROWS]) and delimiter != " ":
                raise
            continue
        width, numeric = _shape(sample)
        regular = [row for row in sample if len(row.cells) == width]
        if width > 1 and numeric:
            used = sum(any(row.cells[i] for row in regular) for i in range(width))
            shares[delimiter] = len(numeric) / used * len(regular) / len(sample), len(numeric) == used
    if len(shares) > 1 and " " in shares and not shares[" "][1]:
        del shares[" "]  # spaces inside names would pass for delimiters
    if " " in shares and any(re.search(r"\d,\d+ +-?\d", line) for line in lines[:SAMPLE_ROWS]):
        shares.pop(",", None)  # "1,5 200,5" is two numbers with decimal commas
    if not shares:
        raise InputError(
            f"{where} has no table of numbers with two or more columns; check its content or delimiter"
        )
    best = max(share for share, _ in shares.values())
    return next(delimiter for delimiter, (share, _) in shares.items() if share >= 0.95 * best)


def _start(
    sample: list[Row], width: int, numeric: list[int], where: str, wanted: set[str], header: bool | None
) -> tuple[int, Row | None]:
    """Return the position of the first data row, and the header if there is one.

    All that is below the header is data, unless the header goes on with a row of units and no label.
    """

    def numbers(row: Row) -> list[str]:
        return [row.cells[i] for i in numeric if i < len(row.cells) and looks_numeric(row.cells[i])]

    def words_in(row: Row) -> list[str]:
        cells = (row.cells[i] for i in numeric if i < len(row.cells))
        return [cell for cell in cells if not looks_numeric(cell) and not is_missing(cell)]

    def is_units(row: Row) -> bool:
        words = words_in(row)
        has_all = len(words) == len(numeric) > 1 or all(cell[0] in "([" for cell in words)
        return has_all and words == row.filled and not any(re.match(r"\W*\d", cell) for cell in words)

    def names_them(row: Row) -> bool:
        return not all(map(looks_numeric, wanted)) and wanted <= set(map(name_key, row.cells))

    with_numbers = [i for i, row in enumerate(sample) if len(row.cells) >= width and numbers(row)]
    if not with_numbers:
        raise InputError(f"{where} has no rows of numbers; check its content or delimiter")
    first, top = with_numbers[0], sample[with_numbers[0]]
    if header is False:
        return first, None
    full = max(with_numbers, key=lambda i: 2 * len(numbers(sample[i])) > len(numeric))
    above = (row for row in reversed(sample[:full]) if 2 * len(row.filled) > width and words_in(row))
    named = filter(names_them, chain(sample[: full + 1], filterfalse(numbers, sample)))
    if names := next(chain(named, filterfalse(numbers, above)), None):
        below = sample.index(names) + 1
        return below + any(map(is_units, sample[below:full][:1])), names
    words = words_in(top)
    counts = len(numbers(top)) > 1 and numbers(top)[0] in (("0", "1") if words else ("0",))
    counts = counts and all(a.isdecimal() and str(int(a) + 1) == b for a, b in pairwise(numbers(top)))
    if header:
        return first + 1, top
    if counts:  # pandas numbers the columns that have no names
        fractions = any(not cell.isdecimal() for row in sample[first + 1 :] for cell in numbers(row))
        if not (words or fractions or len(numeric) > 5):
            raise InputError(
                f"{where}, line {top.line} could be a header or data; set header to true or false"
            )
        return first + 1, top
    if words:
        raise InputError(
            f"{where}, line {top.line}: {words[0]!r} stands among numbers, so this could be a header or a typo; "
            "set header to true, or correct the value"
        )
    return first, None


def _aligned(header: Row, width: int, rows: list[Row], where: str) -> list[str]:
    """R leaves the row names' column out of the header, and a trailing delimiter adds an empty one."""
    if not rows:
        raise InputError(f"{where} has no rows of data; check the file")
    first = rows[0]
    cells = [
        cell.removeprefix("#").strip() or cell if i == 0 else cell for i, cell in enumerate(header.cells)
    ]
    if len(cells) == width + 1 and cells[0] == "#":
        return cells[1:]
    if len(cells) == width - 1 and first.cells[width - 1]:
        names = [row.cells[0] for row in rows]
        numbered = names == [str(i + 1) for i in range(len(names))]
        if len(set(names)) == len(names) and (
            numbered or first.text.startswith('"') or not looks_numeric(names[0])
        ):
            return ["", *cells]
    if any(cells[width:]) or any(first.cells[len(cells) :]):
        raise InputError(
            f"{where}, line {header.line}: the header has {len(header.filled)} names but line {first.line} has "
            f"{width} fields; name them all, or use semicolons if the numbers have decimal commas"
        )
    return (cells + [""] * width)[:width]


def _is_remark(row: Row, numeric: list[int]) -> bool:
    """A line of prose, or a total. Either may stand under the table."""
    if looks_numeric(row.cells[0].strip()):
        return False
    filled = [cell.strip() for cell in row.cells if cell.strip()]
    if _SUMMARY.fullmatch(filled[0]) and 0 in numeric:
        return True
    return not any(looks_numeric(cell) or is_missing(cell) for cell in filled) and len(filled) <= max(
        1, len(numeric) // 2
    )


def _is_total(last: Row, rows: list[str]) -> bool:
    """A word such as "mean" closes the table, unless other rows have it too and it is a category."""
    label = next(cell.strip() for cell in last.cells if cell.strip())
    return bool(_SUMMARY.fullmatch(label)) and not any(label in row for row in rows[:-1])

"""Group a claim's checks into panels, and word the rows of each panel's tables."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from verify.report.findings import signed
from verify.results import Record
from verify.typesetting import display_name


@dataclass(frozen=True)
class Panel:
    """Cases that share one figure. `name` is safe as a file name."""

    name: str
    title: str
    items: list[Record]

    @property
    def checks(self) -> list[Record]:
        return [item for item in self.items if "verdict" in item]

    @property
    def plots(self) -> list[tuple[str, Record]]:
        return [(item["label"], item["plot"]) for item in self.items if item["plot"]]

    @property
    def has_rates(self) -> bool:
        return any(check["details"].get("exponent") is not None for check in self.checks)

    @property
    def assumptions(self) -> list[Record]:
        """The distinct rows of all its cases. A row names its cases unless it goes for them all."""
        cases = defaultdict(list)
        for item in self.items:
            for row in item.get("assumptions", ()):
                cases[row["name"], row["status"], row["value"]].append(item["label"])
        order = list(dict.fromkeys(name for name, _, _ in cases))
        return [
            {
                "name": name,
                "status": status,
                "value": value,
                "cases": labels if len(labels) < len(self.items) else [],
            }
            for (name, status, value), labels in sorted(cases.items(), key=lambda row: order.index(row[0][0]))
        ]


def panels(claim: Record, checks: list[Record], taken: set[str]) -> Iterator[Panel]:
    """Yield the claim's panels, under names that are not yet `taken`."""
    groups = defaultdict(list)
    for item in (*claim["figures"], *checks):
        groups[item["panel"]].append(item)
    for title, items in groups.items():
        name = stem = "_".join(filter(None, (_slug(claim["id"]), _slug(title)))) or "figure"
        for number in range(2, len(taken) + 2):
            if name in taken:
                name = f"{stem}-{number}"
        taken.add(name)
        yield Panel(name, title, items)


def _slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9]+", "-", plain)[:60].strip("-")


def exponent(details: Record) -> str:
    if details.get("exponent") is None:
        return "–"
    low, high = details["interval"]
    return f"{signed(details['exponent'])} ± {(high - low) / 2:.2f}"


def constant(check: Record) -> tuple[str, str]:
    """Return the hidden constant and its standard error. A violated bound has none."""
    value, error = check["details"].get("constant"), check["details"].get("constant_stderr")
    if not value or check["verdict"] == "violated":
        return "–", ""
    return f"{value:.3g}", f"± {error:.1g}" if error else ""


def sweep_summary(check: Record) -> str:
    """Say which settings a check ran on: what stayed fixed, and the ends of what moved."""
    first, last = check["settings"][0], check["settings"][-1]
    parts = [
        f"{display_name(name)} = {_short(value)}"
        + (f" … {_short(last[name])}" if last[name] != value else "")
        for name, value in first.items()
    ]
    return f"{', '.join(parts)}; {len(check['settings'])} points of {check['trials']} trials"


def _short(value: object) -> str:
    if isinstance(value, list):
        return f"{len(value)} values"
    return f"{value:.4g}" if isinstance(value, float) else str(value)

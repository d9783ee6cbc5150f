"""Say what was read, before a search begins."""

import logging
from collections import defaultdict
from collections.abc import Mapping

from rayident.data.sample import Sample
from rayident.data.survey import Verdict
from rayident.data.suspects import is_a_copy
from rayident.data.table import Table
from rayident.errors import listing

_MOST_WARNINGS = 5

log = logging.getLogger(__name__)


def tell_what_was_read(
    train: Sample, verdicts: Mapping[str, Verdict], unused: Mapping[str, int], has_classes: bool
) -> None:
    """`unused` counts rows by the reason."""
    table, used = train.table, [name for name, verdict in verdicts.items() if not verdict.left_out]
    log.info("Read %s rows. Target: %r. Inputs: %s.", f"{table.rows:,}", table.target, listing(used) or "none")
    by_reason = defaultdict(list)
    for name, verdict in verdicts.items():
        by_reason[verdict.left_out].append(name)
    for reason in [*filter(None, by_reason)][: 2 * _MOST_WARNINGS]:
        log.info("Left out as %s: %s.", reason, listing(by_reason[reason]))
    if reasons := [f"{count:,} {reason}" for reason, count in unused.items() if count]:
        log.info("Rows not used: %s.", ", ".join(reasons))
    numeric = [name for name in used if not verdicts[name].levels]
    tell_of_gaps(table, numeric if has_classes else [*numeric, str(table.target)])
    some = train.thinned(1_000)
    copies = [name for name in numeric if not has_classes and is_a_copy(some[name], some.target)]
    if copies and len(used) > 1:
        log.warning("Nearly a copy of the target: %s. If it is not known in use, give --exclude.", listing(copies))


def tell_of_gaps(table: Table, names: list[str]) -> None:
    """Of those that are not plain to see in the file."""
    strays = [(name, words) for name in names if table.find(name) and len(words := table.column(name).words)]
    for name, words in strays[:_MOST_WARNINGS]:
        log.warning(
            "In %r, %d cells such as %r are not numbers, and count as missing.", name, len(words), words[0].as_py()[:30]
        )
    if bridged := +table.bridged_cells:
        log.info("Bridged by the last reading: %s cells, in %s.", f"{bridged.total():,}", listing(bridged))

"""Say what was read, before a search begins."""

import logging
from collections import defaultdict
from collections.abc import Mapping

from rayident.data.preparation.survey import Verdict
from rayident.data.table.table import Table
from rayident.errors import listing

_MOST_REASONS = 10

log = logging.getLogger(__name__)


def tell_what_was_read(table: Table, verdicts: Mapping[str, Verdict], unused: Mapping[str, int]) -> None:
    """`unused` counts rows by the reason."""
    by_reason = defaultdict(list)
    for name, verdict in verdicts.items():
        by_reason[verdict.left_out].append(name)
    used = by_reason.pop(None, [])
    log.info("Read %s rows. Target: %r. Inputs: %s.", f"{table.rows:,}", table.target, listing(used) or "none")
    for reason, names in [*by_reason.items()][:_MOST_REASONS]:
        log.info("Left out as %s: %s.", reason, listing(names))
    if reasons := [f"{count:,} {reason}" for reason, count in unused.items() if count]:
        log.info("Rows not used: %s.", ", ".join(reasons))

"""Finds the rows of a table that sum up the others, such as Mean and Std dev, by their labels."""

import re
from collections import Counter
from pathlib import Path

from grouser.support.arrays import Array
from grouser.support.errors import InputError
from grouser.support.numerals import is_number, to_ascii

_LABEL = re.compile(
    r"""
    (?: ([^\W\d]+\ )?
        (?P<sure> mean|average|avg|median|(sub)?total|s\.?d|st(d|andard)?\.?[ _]?(dev(iation)?|err(or)?)(\.[sp])?
                  |variance|9\d\ ?%\ ?ci|mittelwert|standardabweichung|moyenne|écart[- ]type|promedio|平均[値值]? )
        | std|sem?|var|co?v|rsd|rms|min(imum)?|max(imum)?|range|sum|count|n|σ
    ) s?\.?
    (?(sure) (?P<more> \s*[(\[@±].* | [\s_]+\w.* )? | (\s*[(\[]?%[)\]]?)? ) \s*[:=]?
    """,
    re.IGNORECASE | re.VERBOSE,
)


def find_summaries(path: Path, worded: dict[int, list[str]], rows: Array) -> list[int]:
    """Those of `rows` that are summaries. `worded` has the cells of the rows that hold words.

    A label stands before the row's numbers, or anywhere at the table's foot. After the numbers, "mean of 3" or "max"
    is a remark on a run. Max or Std may also be a name: it counts as one if it occurs more often than the
    unambiguous labels do.
    """
    found = {}
    for index, cells in worded.items():
        for column, cell in enumerate(cells):
            if not cell[-1:].isdigit() or " " in cell:
                match = _LABEL.fullmatch(to_ascii(cell).strip("*"))
                if match and index not in found:
                    found[index] = match, not any(map(is_number, cells[:column]))
    plain = [index for index in rows[-len(found) - 1 :].tolist() if index not in found]
    if len(found) == len(rows):
        labels = dict.fromkeys(match[0] for match, leads in found.values() if leads and match["sure"])
        if len({label[:2].lower() for label in labels}) > 1:
            raise InputError(
                f"{path}: has only summary rows ({', '.join(labels):.80}); give the runs, or only the means"
            )
        return []
    foot = {index: match for index, (match, leads) in found.items() if index > plain[-1] and not leads}
    labels_at_foot = any(match["sure"] and not match["more"] for match in foot.values())
    matches = {index: match for index, (match, leads) in found.items() if leads or (index in foot and labels_at_foot)}
    counts = Counter(match[0].lower() for match, _ in found.values())
    most = max(1, sum(bool(match["sure"]) for match in matches.values()))
    return [index for index, match in matches.items() if counts[match[0].lower()] <= most]

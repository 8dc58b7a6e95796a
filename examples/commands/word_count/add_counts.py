"""Adds up WORD<TAB>COUNT lines. It serves as the combiner too."""

import sys
from itertools import groupby

rows = (line.split("\t") for line in sys.stdin)
for word, group in groupby(rows, key=lambda row: row[0]):
    print(f"{word}\t{sum(int(count) for _, count in group)}")

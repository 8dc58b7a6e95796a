"""Prints WORD<TAB>1 for each word."""

import re
import sys

for line in sys.stdin:
    for word in re.findall(r"[^\W\d_]+", line.lower()):
        print(f"{word}\t1")

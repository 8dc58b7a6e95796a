"""Prints USER<TAB>START<TAB>PAGES for each session. Clicks come in time order."""

import sys
from itertools import groupby

LONGEST_PAUSE = 1800

rows = (line.rstrip("\n").split("\t") for line in sys.stdin)
for user, clicks in groupby(rows, key=lambda row: row[0]):
    pages: list[str] = []
    start = last = 0
    for _, seconds, page in clicks:
        if pages and int(seconds) - last > LONGEST_PAUSE:
            print(user, start, " ".join(pages), sep="\t")
            pages = []
        last = int(seconds)
        if not pages:
            start = last
        pages.append(page)
    print(user, start, " ".join(pages), sep="\t")

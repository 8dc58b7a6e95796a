"""Prints CUSTOMER<TAB>TOWN<TAB>ITEM for each order of a known customer."""

import sys

known, town = None, ""
for line in sys.stdin:
    customer, tag, rest = line.rstrip("\n").split("\t", 2)
    if tag == "customer":
        known, town = customer, rest
    elif customer == known:
        print(customer, town, rest, sep="\t")
    else:
        print("reporter:counter:join,unknown customer,1", file=sys.stderr)

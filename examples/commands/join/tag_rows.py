"""Prints CUSTOMER<TAB>TAG<TAB>REST, so that a customer sorts before its orders."""

import os
import sys

name = os.path.basename(os.environ["mapreduce_map_input_file"])  # noqa: SIM112
tag = "customer" if name.startswith("customers") else "order"
for line in sys.stdin:
    customer, rest = line.rstrip("\n").split("\t", 1)
    print(customer, tag, rest, sep="\t")

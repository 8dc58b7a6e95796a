"""MapReduce for your own Python functions, on every core.

import millrace as mr

words = mr.read("books/").flat_map(str.split).count_by_value()
print(words.top(10, key=lambda pair: pair[1]))
"""

from millrace._counters import Counter, counter
from millrace._dataset import Dataset, from_items, read
from millrace._errors import JobError
from millrace._options import options

__all__ = ["Counter", "Dataset", "JobError", "counter", "from_items", "options", "read"]

"""Splitting, editing, defragmenting and partitioning on Dask. It needs the extra `fragmenta[dask]`.

The work runs on Dask's current scheduler: a cluster's, once there is a `distributed.Client`. Every task gives the same
result each time, so Dask may run it again when a worker is lost.
"""

from ._defragment import Complete, Incomplete, defragment
from ._partition import partition
from ._read import read
from ._write import map, write

__all__ = ["Complete", "Incomplete", "defragment", "map", "partition", "read", "write"]

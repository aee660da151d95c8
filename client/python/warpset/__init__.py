"""The client for warpset, a GPU array server.

Arrays are lazy: calls and operators build an expression, and running it is one request.
"""

# A name is public if its module lists it in `__all__`.
# ruff: noqa: F403

import typing as _typing

from warpset import (
    _array,
    _client,
    _connect,
    _digest,
    _dtypes,
    _error,
    _functions,
    _groups,
    _hashing,
    _joins,
    _many_sets,
    _records,
    _rows,
    _scans,
    _sets,
    _statistics,
    _store,
    _times,
    _unsorted_sets,
)
from warpset import aio as aio
from warpset._array import *
from warpset._client import *
from warpset._connect import *
from warpset._digest import *
from warpset._dtypes import *
from warpset._error import *
from warpset._functions import *
from warpset._groups import *
from warpset._hashing import *
from warpset._hashing import hash as hash
from warpset._joins import *
from warpset._many_sets import *
from warpset._records import *
from warpset._rows import *
from warpset._scans import *
from warpset._sets import *
from warpset._statistics import *
from warpset._statistics import all as all
from warpset._statistics import any as any
from warpset._store import *
from warpset._times import *
from warpset._unsorted_sets import *

__version__ = "0.2.0"

# mypy can't evaluate this list, and would take it to export nothing. It follows the imports.
if not _typing.TYPE_CHECKING:
    __all__ = ["aio"]
    __all__ += _array.__all__
    __all__ += _client.__all__
    __all__ += _connect.__all__
    __all__ += _digest.__all__
    __all__ += _dtypes.__all__
    __all__ += _error.__all__
    __all__ += _functions.__all__
    __all__ += _groups.__all__
    __all__ += _hashing.__all__
    __all__ += _joins.__all__
    __all__ += _many_sets.__all__
    __all__ += _records.__all__
    __all__ += _rows.__all__
    __all__ += _scans.__all__
    __all__ += _sets.__all__
    __all__ += _statistics.__all__
    __all__ += _store.__all__
    __all__ += _times.__all__
    __all__ += _unsorted_sets.__all__

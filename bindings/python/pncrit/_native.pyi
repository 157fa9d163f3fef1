from typing import Any

from numpy.typing import NDArray

def run(request: str, arrays: list[NDArray[Any]]) -> tuple[str, str, str]: ...

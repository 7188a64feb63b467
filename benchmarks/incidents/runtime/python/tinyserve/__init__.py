"""The little web framework under the Python programs."""

from .config import settings
from .server import serve

__all__ = ["serve", "settings"]

from . import methods as methods
from .errors import TextgroveError as TextgroveError
from .grove.building import build as build
from .grove.creating import create as create
from .grove.grove import Grove as Grove
from .grove.grove import open as open

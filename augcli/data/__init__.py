"""A data set as plain values that belong to no layout."""

from augcli.data.classes import NO_CLASS, Class, Classes
from augcli.data.dataset import Dataset, ImageList, Layer, Legend, Piece, Sample
from augcli.data.objects import Object

__all__ = ["NO_CLASS", "Class", "Classes", "Dataset", "ImageList", "Layer", "Legend", "Object", "Piece", "Sample"]

"""Hugging Face's image folders, with a metadata.jsonl. Its metadata.csv is read as any CSV is."""

from augcli.layouts.base import Layout
from augcli.layouts.huggingface.reader import portable, read, read_file
from augcli.layouts.huggingface.writer import MirroredMetadata, standard

LAYOUT = Layout("huggingface", MirroredMetadata, standard, read, ("jsonl",), read_file, portable)

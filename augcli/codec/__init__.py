"""Bytes to pixels and back."""

from augcli.codec.decoding import Decoded, decode
from augcli.codec.encoding import encode, encode_unchanged
from augcli.codec.formats import READABLE, extension_of, is_image_name, output_format
from augcli.codec.masks import Mask, decode_mask, encode_mask
from augcli.codec.turns import probe

__all__ = [
    "READABLE",
    "Decoded",
    "Mask",
    "decode",
    "decode_mask",
    "encode",
    "encode_mask",
    "encode_unchanged",
    "extension_of",
    "is_image_name",
    "output_format",
    "probe",
]

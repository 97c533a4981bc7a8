"""The decoder of each text format."""

from streamprf.decode.formats.delimited import decode_csv
from streamprf.decode.formats.jsonl import decode_jsonl
from streamprf.decode.formats.logfmt import decode_logfmt

DECODERS = {"jsonl": decode_jsonl, "json": decode_jsonl, "csv": decode_csv, "logfmt": decode_logfmt}

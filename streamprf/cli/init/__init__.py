"""`streamprf init`: guess a config from a log's first rows, by trying settings with the real reader."""

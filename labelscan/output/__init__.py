"""One module for each output format, with `write(report, stream, listed)`.

`listed` is "all", "bad", "none", or None for the format's own choice of files.
"""

FORMATS = ("text", "json", "csv", "html")

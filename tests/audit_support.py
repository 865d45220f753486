"""Helpers for the tests of caches, baselines and shards."""

import io
import json

from labelscan.output.json import write


def as_json(report):
    stream = io.StringIO()
    write(report, stream, "all")
    return json.loads(stream.getvalue())


def paths_by_code(findings):
    return {finding.code: finding.paths for finding in findings}

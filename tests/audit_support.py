"""Helpers for the tests of caches, baselines and shards."""

import io
import json

from labelscan.output.json import write


def as_json(report):
    stream = io.StringIO()
    write(report, stream, "all")
    return about_the_data(json.loads(stream.getvalue()))


def about_the_data(document):
    """Leaves out the decoders' counts, which describe the run."""
    assert sum(document["decoders"].values()) == document["summary"]["files"]
    return {key: value for key, value in document.items() if key != "decoders"}


def paths_by_code(findings):
    return {finding.code: finding.paths for finding in findings}

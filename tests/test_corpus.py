"""Real public files against counts made with other readers."""

import json

import labelscan
from labelscan.values import json_value


def mismatches(corpus, wanted):
    lines = (corpus.parent / "corpus-expected.jsonl").read_text().splitlines()
    expected = {str(corpus / one["path"]): one for one in map(json.loads, lines) if wanted(one["path"])}
    files = labelscan.scan(list(expected), device="cpu").files
    assert [file.path for file in files] == sorted(expected)
    wrong = []
    for file in files:
        want = expected[file.path]
        found = (list(map(json_value, file.values)), file.counts)
        if bool(file.error) != ("unreadable" in want) or found != (
            want.get("values", []),
            want.get("counts", []),
        ):
            wrong.append((file.path, file.error))
    return wrong


def test_every_png_matches(corpus):
    assert mismatches(corpus, lambda path: path.endswith(".png")) == []

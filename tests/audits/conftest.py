import pytest

from labelscan.counting import cluster


@pytest.fixture
def counted(monkeypatch):
    """The files that scans have read, in order."""
    seen, count_files = [], cluster.count_files

    def recording(paths, *arguments):
        seen.extend(paths)
        return count_files(paths, *arguments)

    monkeypatch.setattr(cluster, "count_files", recording)
    return seen

"""Runs pytest with the _cpu and _cuda modules of the folder named first, in place of the installed ones."""

import importlib.util
import sys

import pytest

import labelscan

for name in ("_cpu", "_cuda"):
    spec = importlib.util.spec_from_file_location(f"labelscan.{name}", f"{sys.argv[1]}/{name}.so")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    setattr(labelscan, name, module)
sys.exit(pytest.main(sys.argv[2:]))

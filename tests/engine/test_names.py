"""A type's name means one thing in the whole package."""

import ast
from collections import defaultdict
from pathlib import Path

import labelscan


def type_name(statement):
    match statement:
        case ast.ClassDef(name=name) | ast.AnnAssign(target=ast.Name(name), annotation=ast.Name("TypeAlias")):
            return name
    return None


def test_no_two_modules_define_a_public_type_of_one_name():
    homes = defaultdict(list)
    for path in Path(labelscan.__file__).parent.rglob("*.py"):
        for name in filter(None, map(type_name, ast.parse(path.read_text()).body)):
            homes[name].append(path.name)
    assert homes["Census"] == ["census.py"]
    assert {name: own for name, own in homes.items() if own[1:] and not name.startswith("_")} == {}

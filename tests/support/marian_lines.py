"""Compares the output lines of Marian's programs."""

import re

import pytest

NUMBER = re.compile(r"(?<![^ ,])-?\d+(?:\.\d+)?(?:e[-+]\d+)?(?![^ ,])")


def agree(ours, theirs):
    """The text is the same, and so are the numbers but for the order of float32 sums."""
    numbers = [[float(number) for number in NUMBER.findall(line)] for line in (ours, theirs)]
    same_text = NUMBER.sub("0", ours) == NUMBER.sub("0", theirs)
    return same_text and numbers[0] == pytest.approx(numbers[1], abs=1e-3, rel=1e-5)


def differences(ours, theirs):
    assert theirs
    return [(a, b) for a, b in zip(ours, theirs, strict=True) if not agree(a, b)]

# SPDX-License-Identifier: GPL-2.0
"""Read the profiles that "perf data convert --to-pprof" writes.

The numbers are those of the fields in profile.proto.
"""

import gzip
import zlib
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Iterator

from FlameGraph import Frame, Stack, frame_kind

Message = defaultdict[int, list[Any]]  # the values of each field, as integers or as bytes
KERNEL_START = 1 << 63


@dataclass
class Sample:
    stack: Stack
    values: list[int]
    labels: dict[str, str]


@dataclass
class Profile:
    units: dict[str, str]  # by type, in the order of each sample's values
    default_type: str
    samples: list[Sample]


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """Return the integer at an index, and the index after it."""
    value = 0
    for shift in range(0, 70, 7):
        value |= (data[at] & 0x7f) << shift
        at += 1
        if data[at - 1] < 0x80:
            return value, at
    raise ValueError("an integer has more than 64 bits")


def read_message(data: bytes) -> Message:
    fields: Message = defaultdict(list)
    at = 0
    while at < len(data):
        tag, at = read_varint(data, at)
        value, at = read_varint(data, at)
        if tag & 7 == 0:
            fields[tag >> 3].append(value)
        elif tag & 7 == 2 and at + value <= len(data):
            fields[tag >> 3].append(data[at:at + value])
            at += value
        else:
            raise ValueError("a field is malformed")
    return fields


def number(message: Message, field: int) -> int:
    return int(message[field][-1]) if message[field] else 0


def numbers(message: Message, field: int) -> Iterator[int]:
    """Yield the integers of a repeated field, which may be packed into bytes."""
    for item in message[field]:
        if isinstance(item, int):
            yield item
            continue
        at = 0
        while at < len(item):
            value, at = read_varint(item, at)
            yield value


def by_id(profile: Message, field: int) -> dict[int, Message]:
    return {number(message, 1): message for message in map(read_message, profile[field])}


def read_locations(profile: Message, strings: list[str]) -> dict[int, Stack]:
    mappings, functions, stacks = by_id(profile, 3), by_id(profile, 5), {}
    for key, location in by_id(profile, 4).items():
        mapping = mappings.get(number(location, 2), defaultdict(list))
        dso, kernel = strings[number(mapping, 5)], number(mapping, 2) >= KERNEL_START
        lines = [read_message(line) for line in reversed(location[4])]
        stacks[key] = tuple(Frame(strings[number(functions[number(line, 1)], 2)],
                                  frame_kind(dso, kernel, inlined=depth > 0))
                            for depth, line in enumerate(lines))
    return stacks


def read_profile(compressed: bytes) -> Profile:
    """Raises ValueError if the profile is damaged."""
    try:
        profile = read_message(gzip.decompress(compressed))
        strings = [text.decode(errors="backslashreplace") for text in profile[6]]
        locations = read_locations(profile, strings)
        units = {strings[number(t, 1)]: strings[number(t, 2)]
                 for t in map(read_message, profile[1])}
        samples = [Sample(tuple(frame for key in reversed(list(numbers(sample, 1)))
                                for frame in locations[key]),
                          list(numbers(sample, 2)),
                          {strings[number(label, 1)]:
                           strings[number(label, 2)] or str(number(label, 3))
                           for label in map(read_message, sample[3])})
                   for sample in map(read_message, profile[2])]
        if any(len(sample.values) != len(units) for sample in samples):
            raise ValueError("a sample lacks a value")
        return Profile(units, strings[number(profile, 14)] or list(units)[-1], samples)
    except (AttributeError, EOFError, LookupError, OSError, TypeError, ValueError,
            zlib.error) as error:
        raise ValueError(f"the profile is damaged: {error}") from error

#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Work for the interpreter, its built-in modules and the libraries that it loads."""

import json
import re
import zlib

WORD = re.compile(r'"name": "(\w+)-(\d+)"')
Records = list[dict[str, object]]


def make_records(turn: int) -> Records:
    return [{"name": f"item-{i * turn}", "sizes": list(range(i % 20))} for i in range(1500)]


def count_names(text: str) -> int:
    return len(WORD.findall(text))


def send_and_receive(text: str) -> object:
    return json.loads(zlib.decompress(zlib.compress(text.encode())))


def handle_request(turn: int) -> None:
    records = make_records(turn)
    text = json.dumps(records)
    assert count_names(text) == len(records)
    assert send_and_receive(text) == records
    records.sort(key=lambda record: str(record["name"]))


for number in range(25):
    handle_request(number)

#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Work for the interpreter, its built-in modules and the libraries that it loads."""

import json
import re
import zlib

WORD = re.compile(r'"name": "(\w+)-(\d+)"')

for turn in range(25):
    records = [{"name": f"item-{i * turn}", "sizes": list(range(i % 20))} for i in range(1500)]
    text = json.dumps(records)
    assert len(WORD.findall(text)) == len(records)
    assert json.loads(zlib.decompress(zlib.compress(text.encode()))) == records
    records.sort(key=lambda record: str(record["name"]))

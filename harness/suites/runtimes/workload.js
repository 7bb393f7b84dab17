// SPDX-License-Identifier: GPL-2.0
// Native code that calls generated code that calls native code, for some seconds.
const crypto = require('crypto');
const zlib = require('zlib');

function fib(n) {
	return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

function digestAll(text) {
	return crypto.createHash('sha256').update(zlib.deflateSync(text)).digest('hex');
}

function round(seed) {
	const rows = Array.from({ length: 500 }, (_, i) => ({ key: 'k' + i * seed % 97, i }));

	rows.sort((a, b) => a.key < b.key ? -1 : 1);
	return digestAll(JSON.stringify(rows).replace(/k(\d+)/g, (_, n) => n + fib(12)));
}

const end = Date.now() + 1000 * process.argv[2];

(function next(seed) {
	round(seed);
	if (Date.now() < end)
		setImmediate(next, seed + 1);
})(1);

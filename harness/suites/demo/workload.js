// SPDX-License-Identifier: GPL-2.0
// Some of everything: calls, callbacks from native code, parsing, fresh memory.

var kept = [], list = "[" + "[],".repeat(3000) + "0]";

function fibonacci(n) {
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function tree(depth) {
	return depth ? { left: tree(depth - 1), right: tree(depth - 1) } : [depth, "leaf"];
}

function round(seed) {
	var numbers = [], text = JSON.stringify(tree(7)), i;

	// Duktape, not libc, is the first to write to this buffer, so its own code takes page
	// faults.  malloc() maps it afresh because it is larger each time.
	Duktape.enc("hex", new Uint8Array(400000 + seed * 20000));

	for (i = 0; i < 500; i++)
		numbers.push(seed = seed * 16807 % 2147483647);
	numbers.sort(function (a, b) { return a - b; });

	kept.push(JSON.parse(list));

	return fibonacci(18) + numbers[0] + Object.keys(JSON.parse(text)).length +
	       text.replace(/"(l\w+|right)"/g, function (word) { return word.length; }).length;
}

var total = 0;
for (var seed = 1; seed <= 30; seed++)
	total += round(seed);
total;

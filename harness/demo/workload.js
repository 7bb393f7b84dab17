// SPDX-License-Identifier: GPL-2.0
// Some of everything: calls, callbacks from native code, parsing, fresh memory.

function fibonacci(n) {
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function tree(depth) {
	return depth ? { left: tree(depth - 1), right: tree(depth - 1) } : [depth, "leaf"];
}

function round(seed) {
	var numbers = [], sparse = [], text = JSON.stringify(tree(7)), i;

	for (i = 0; i < 500; i++)
		numbers.push(seed = seed * 16807 % 2147483647);
	numbers.sort(function (a, b) { return a - b; });

	// Growing a large array takes page faults, so some samples are in the kernel.
	sparse = new Array(200000);
	for (i = 0; i < 20000; i++)
		sparse[i] = i;

	return fibonacci(18) + numbers[0] + sparse.length + Object.keys(JSON.parse(text)).length +
	       text.replace(/"(l\w+|right)"/g, function (word) { return word.length; }).length;
}

var total = 0;
for (var seed = 1; seed <= 12; seed++)
	total += round(seed);
total;

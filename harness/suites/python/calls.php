<?php
// SPDX-License-Identifier: GPL-2.0
// Usage: php calls.php LOG ROUNDS
//
// As calls.py.  The mark is a seek far beyond the end of a file.

function mark() { fseek($GLOBALS["marks"], note(__LINE__)); }

function note($line)
{
	static $number = 0;
	$frames = [];
	$trace = array_slice(debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS), 1);
	$place = [__FILE__, $line];

	// An entry has a function, and the place from which that was called, unless C called it.
	foreach ($trace as $entry) {
		if ($place)
			$frames[] = [(isset($entry["class"]) ? "$entry[class]::" : "") .
				     $entry["function"],
				     ...$place];
		$place = isset($entry["file"]) ? [$entry["file"], $entry["line"]] : null;
	}
	$frames[] = ["{main}", ...$place];
	$number += 100000;
	fwrite($GLOBALS["log"], "$number " . json_encode($frames, JSON_UNESCAPED_SLASHES) . "\n");
	return $number;
}

function go($path)
{
	if ($path)
		$path[0](array_slice($path, 1));
	else
		mark();
}

class Thing
{
	function __construct(private $path) {}

	function method()
	{
		go($this->path);
	}

	function __get($name)
	{
		go($this->path);
	}
}

function größe($path)
{
	(new Thing($path))->method();
}

function magic($path)
{
	(new Thing($path))->missing;
}

function builtin($path)
{
	array_map(fn($_) => go($path), [0]);
}

function counts($path)
{
	yield 1;
	go($path);
}

function generator($path)
{
	foreach (counts($path) as $_);
}

$marks = fopen(__FILE__, "r");
$log = fopen($argv[1], "w");
$ways = ["größe", "magic", "builtin", "generator"];
mt_srand(1);
for ($round = 0; $round < $argv[2]; $round++) {
	for ($path = []; mt_rand(0, 3); )
		$path[] = $ways[mt_rand(0, count($ways) - 1)];
	go($path);
}

// SPDX-License-Identifier: GPL-2.0
// Counts words, with templates, lambdas, a local class and an exception.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace words {

using Entry = std::pair<std::string, long>;

class Counter {
	std::map<std::string, long> counts;

public:
	void operator+=(const std::string &word)
	{
		if (word.size() > 60)
			throw std::length_error(word);
		counts[word]++;
	}

	__attribute__((noinline)) void each(const std::function<void(const Entry &)> &visit) const
	{
		std::vector<Entry> all(counts.begin(), counts.end());

		std::sort(all.begin(), all.end(),
			  [](auto &a, auto &b) { return a.second > b.second; });
		std::for_each(all.begin(), all.end(), visit);
	}
};

}

int main()
{
	struct Local {
		__attribute__((noinline)) static void show(const words::Entry &entry)
		{
			puts((entry.first + " " + std::to_string(entry.second)).c_str());
		}
	};
	words::Counter counter;
	char text[64];

	try {
		while (scanf("%63s", text) == 1)
			counter += text;
	} catch (const std::exception &error) {
		puts(error.what());
	}
	counter.each([&](const words::Entry &entry) { Local::show({ text, entry.second }); });
}

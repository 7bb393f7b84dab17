// SPDX-License-Identifier: GPL-2.0
/* Compiles, runs and frees patterns, so that code with other frames reuses the addresses. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

static const char * const patterns[] = {
	"(\\w+)(\\w)\\s\\d", "(*UTF)(*UCP)\\b\\p{L}+\\R\\X", "(?i)(a|b|c)*?(d(?1))+z$",
	"(?m)^g.*\\d",
};

static unsigned char text[4000];

static __attribute__((__noipa__)) int match(const char *pattern)
{
	pcre2_match_data *data = pcre2_match_data_create(8, NULL);
	int error, found = 0;
	PCRE2_SIZE offset;
	pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, 0, &error,
					 &offset, NULL);

	if (pcre2_jit_compile(code, PCRE2_JIT_COMPLETE))
		return 1;
	for (int i = 0; i < 100; i++)
		found |= pcre2_jit_match(code, text, sizeof(text), 0, 0, data, NULL) >= 0;
	pcre2_match_data_free(data);
	pcre2_code_free(code);
	return found;
}

int main(void)
{
	int failed = 0;

	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = i % 50 ? 'a' + i % 7 : ' ';
	for (int turn = 0; turn < 40; turn++)
		failed |= match(patterns[turn % 4]);
	return failed;
}

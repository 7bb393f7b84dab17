// SPDX-License-Identifier: GPL-2.0
/* Counts words.  Optimised, it has nested and recursive inlining, clones and cold parts. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct word {
	struct word	*side[2];
	long		count;
	char		text[];
};

static inline __attribute__((__cold__, __noreturn__)) void fail(const char *why)
{
	fprintf(stderr, "words: %s\n", why);
	exit(1);
}

static inline void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		fail("no memory");
	return memory;
}

static inline struct word *new_word(const char *text)
{
	struct word *word = allocate(sizeof(*word) + strlen(text) + 1);

	memcpy(word->text, text, strlen(text));
	return word;
}

static inline int compare(const char *a, const char *b)
{
	while (*a && tolower(*a) == tolower(*b))
		a++, b++;
	return tolower(*a) - tolower(*b);
}

static inline struct word **find(struct word **link, const char *text)
{
	int order = *link ? compare(text, (*link)->text) : 0;

	return order ? find(&(*link)->side[order > 0], text) : link;
}

static inline long total(const struct word *word)
{
	return word ? total(word->side[0]) * 2 + word->count + total(word->side[1]) * 3 : 0;
}

static __attribute__((__noinline__)) void add(struct word **root, const char *text, long weight)
{
	struct word **link = find(root, text);

	if (!*link)
		*link = new_word(text);
	(*link)->count += weight;
}

/* Nothing calls it, so --gc-sections leaves its lines at address 0. */
long discarded(struct word **root, char **texts)
{
#pragma GCC unroll 64
	for (int i = 0; i < 64; i++)
		*find(root, texts[i]) = new_word(texts[i]);
	return total(*root);
}

int main(int argc, char **argv)
{
	struct word *root = NULL;
	char text[64];

	while (scanf("%63s", text) == 1)
		add(&root, text, 1);
	for (int i = 1; i < argc; i++) {
		if (!*find(&root, argv[i]))
			fail(argv[i]);
	}
	return total(root) > atoi(argv[0]);
}

// SPDX-License-Identifier: GPL-2.0
/* A program that has Python as a shared library, and runs it in a thread of its own. */
#include <Python.h>
#include <pthread.h>

static int nr_words;

static void *run(void *words)
{
	return (void *)(long)Py_BytesMain(nr_words, words);
}

int main(int argc, char **argv)
{
	pthread_t thread;
	void *status;

	nr_words = argc;
	if (pthread_create(&thread, NULL, run, argv) || pthread_join(thread, &status))
		return 1;
	return (long)status;
}

/* Branchy library code: sorting, formatting, parsing, matching and allocating, on random data. */
#include <pthread.h>
#include <regex.h>
#include <search.h>
#include <stdio.h>
#include <string.h>

#include "workload.h"

#define WORDS 400
#define MAX_THREADS 16

struct share {
	pthread_t thread;
	uint64_t seed;
	long rounds;
	double sum;
};

static int compare_words(const void *a, const void *b)
{
	return strcmp(a, b);
}

static int compare_pointed(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static double one_round(const regex_t *pattern, uint64_t *seed)
{
	char *words[WORDS];
	void *tree = NULL;
	double sum = 0;

	for (int i = 0; i < WORDS; i++) {
		uint32_t value = next_random(seed);

		if (asprintf(&words[i], "%.*f %x %*s", (int)(value % 7), value / 977.0, value,
			     (int)(value % 23), "x") < 0)
			abort();
	}
	qsort(words, WORDS, sizeof(*words), compare_pointed);
	for (int i = 0; i < WORDS; i++) {
		sum += strtod(words[i], NULL) + !regexec(pattern, words[i], 0, NULL, 0);
		if (*(char **)tsearch(words[i], &tree, compare_words) != words[i])
			free(words[i]);
	}
	tdestroy(tree, free);
	return sum;
}

static void *work(void *argument)
{
	struct share *share = argument;
	regex_t pattern;

	if (regcomp(&pattern, "[0-9]+\\.[1-4]+ [a-f]*[0-9]", REG_EXTENDED | REG_NOSUB))
		abort();
	for (long i = 0; i < share->rounds; i++)
		share->sum += one_round(&pattern, &share->seed);
	regfree(&pattern);
	return NULL;
}

/* usage: library ROUNDS [THREADS] */
int main(int argc, char **argv)
{
	long threads = rounds_from(argc - 1, argv + 1);
	struct share shares[MAX_THREADS];
	double sum = 0;

	if (threads < 1 || threads > MAX_THREADS)
		return 2;
	for (long i = 0; i < threads; i++) {
		shares[i] = (struct share){ .seed = i,
					    .rounds = (rounds_from(argc, argv) + i) / threads };
		if (pthread_create(&shares[i].thread, NULL, work, &shares[i]))
			return 1;
	}
	for (long i = 0; i < threads; i++) {
		pthread_join(shares[i].thread, NULL);
		sum += shares[i].sum;
	}
	printf("%f\n", sum);
	return 0;
}

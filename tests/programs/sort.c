/* Branchy work in one thread: sorting through a callback, recursion and formatting. */
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))
#define COUNT 200

static int compare(const void *left, const void *right)
{
	unsigned a = *(const unsigned *)left, b = *(const unsigned *)right;

	return (a > b) - (a < b);
}

/* Deeper than a trace unit's return stack. */
static NOINLINE unsigned fibonacci(unsigned n)
{
	volatile unsigned sum = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);

	return sum;
}

static NOINLINE unsigned shuffle(unsigned *values, unsigned seed)
{
	for (int i = 0; i < COUNT; i++) {
		seed = seed * 1103515245 + 12345;
		values[i] = seed / (i + 1);
	}
	return seed;
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 3;
	unsigned values[COUNT] = { 0 }, seed = 1;

	for (long i = 0; i < rounds; i++) {
		seed = shuffle(values, seed);
		qsort(values, COUNT, sizeof(*values), compare);
	}
	printf("%u %u\n", values[COUNT / 2], fibonacci(14));
	return 0;
}

/* Tight loops with no calls: short and long, regular and data-dependent. */
#include <stdio.h>

#include "workload.h"

#define SIDE 12
#define VALUES 512

static uint32_t values[VALUES];

static uint32_t multiply(void)
{
	const uint32_t *a = values, *b = values + VALUES / 2;
	uint32_t trace = 0;

	for (int row = 0; row < SIDE; row++) {
		for (int column = 0; column < SIDE; column++) {
			uint32_t sum = 0;

			for (int k = 0; k < SIDE; k++)
				sum += a[row * SIDE + k] * b[k * SIDE + column];
			trace ^= sum;
		}
	}
	return trace;
}

static uint32_t count_bits(void)
{
	uint32_t count = 0;

	for (int i = 0; i < VALUES; i++) {
		for (uint32_t rest = values[i] & 0xfff; rest; rest >>= 1)
			count += rest & 1;
	}
	return count;
}

static void sort_runs(void)
{
	for (uint32_t *run = values; run < values + VALUES; run += 16) {
		for (int i = 1; i < 16; i++) {
			uint32_t value = run[i];
			int at = i;

			for (; at && run[at - 1] > value; at--)
				run[at] = run[at - 1];
			run[at] = value;
		}
	}
}

int main(int argc, char **argv)
{
	uint64_t seed = 1;
	uint32_t check = 0;

	for (long round = rounds_from(argc, argv); round > 0; round--) {
		for (int i = 0; i < VALUES; i++)
			values[i] = next_random(&seed);
		check += multiply() + count_bits();
		sort_runs();
	}
	printf("%u\n", check + values[0]);
	return 0;
}

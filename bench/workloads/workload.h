/* What the benchmark's programs share. Each takes a number of rounds, and never varies. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include <stdint.h>
#include <stdlib.h>

static inline uint32_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (uint32_t)(*state >> 33);
}

static inline long rounds_from(int argc, char **argv)
{
	return argc > 1 ? strtol(argv[1], NULL, 10) : 1;
}

#endif

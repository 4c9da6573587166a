/*
 * Wide code: 1,000 functions, called at random through a table. Each has 30 branches on random
 * data, which go one way in about 7 cases of 8 or 3 of 4, so a whole path seldom recurs.
 */
#include <stdio.h>

#include "workload.h"

/* The empty statement cannot run on both sides, so the compiler must branch and not select. */
#define BRANCH(shift, mask, test)                 \
	if ((bits >> (shift) & (mask)) test 0) {  \
		sum += (sum >> 3) + (shift);      \
		__asm__ volatile("" : "+r"(sum)); \
	}                                         \
	sum ^= bits;
#define THREE_BRANCHES(shift) \
	BRANCH(shift, 7, ==) BRANCH((shift) + 3, 7, !=) BRANCH((shift) + 6, 3, ==)
#define NINE_BRANCHES THREE_BRANCHES(0) THREE_BRANCHES(8) THREE_BRANCHES(16)

#define DEFINE(number)                                                  \
	static uint64_t function_##number(uint64_t *seed, uint64_t sum) \
	{                                                               \
		uint32_t bits = next_random(seed);                      \
		NINE_BRANCHES                                           \
		bits = next_random(seed);                               \
		NINE_BRANCHES                                           \
		bits = next_random(seed);                               \
		NINE_BRANCHES                                           \
		bits = next_random(seed);                               \
		THREE_BRANCHES(0)                                       \
		return sum + 1##number;                                 \
	}
#define LIST(number) function_##number,

// clang-format off
#define TEN(each, n) \
	each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) \
	each(n##5) each(n##6) each(n##7) each(n##8) each(n##9)
#define HUNDRED(each, n) \
	TEN(each, n##0) TEN(each, n##1) TEN(each, n##2) TEN(each, n##3) TEN(each, n##4) \
	TEN(each, n##5) TEN(each, n##6) TEN(each, n##7) TEN(each, n##8) TEN(each, n##9)
/* They are all alike, and a thousand would keep the analyser busy for minutes. */
#ifdef __clang_analyzer__
#define THOUSAND(each) each(000)
#else
#define THOUSAND(each) \
	HUNDRED(each, 0) HUNDRED(each, 1) HUNDRED(each, 2) HUNDRED(each, 3) HUNDRED(each, 4) \
	HUNDRED(each, 5) HUNDRED(each, 6) HUNDRED(each, 7) HUNDRED(each, 8) HUNDRED(each, 9)
#endif
// clang-format on

THOUSAND(DEFINE)

static uint64_t (*const functions[])(uint64_t *, uint64_t) = { THOUSAND(LIST) };

/* usage: wide ROUNDS, of 1,000 calls each */
int main(int argc, char **argv)
{
	const size_t count = sizeof(functions) / sizeof(*functions);
	uint64_t seed = 1, sum = 0;

	for (long calls = rounds_from(argc, argv) * 1000; calls > 0; calls--)
		sum = functions[next_random(&seed) % count](&seed, sum);
	printf("%llx\n", (unsigned long long)sum);
	return 0;
}

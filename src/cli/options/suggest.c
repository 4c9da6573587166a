#include "options/suggest.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define WORD_MAX 48

static unsigned least(unsigned a, unsigned b)
{
	return a < b ? a : b;
}

static int same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many letters must be added, dropped, replaced or swapped. */
static unsigned edit_distance(const char *a, unsigned a_length, const char *b, unsigned b_length)
{
	unsigned cost[WORD_MAX + 1][WORD_MAX + 1];

	for (unsigned i = 0; i <= a_length; i++) {
		for (unsigned j = 0; j <= b_length; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			cost[i][j] = least(least(cost[i - 1][j], cost[i][j - 1]) + 1,
					   cost[i - 1][j - 1] + !same(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
				cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
		}
	}
	return cost[a_length][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	unsigned typed = (unsigned)strnlen(suggestion->typed, WORD_MAX);
	unsigned distance = edit_distance(suggestion->typed, typed, candidate,
					  (unsigned)strnlen(candidate, WORD_MAX));

	if (typed >= 3 && strncasecmp(suggestion->typed, candidate, typed) == 0)
		distance = least(distance, 1);
	if (distance > (typed + 1) / 3 || (suggestion->best && distance >= suggestion->distance))
		return;
	suggestion->best = candidate;
	suggestion->distance = distance;
}

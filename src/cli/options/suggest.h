/* Guessing which word was meant by one that was mistyped. */
#ifndef CLI_OPTIONS_SUGGEST_H
#define CLI_OPTIONS_SUGGEST_H

/* Set @typed, offer every candidate, and read @best, which is NULL if none is near. */
struct suggestion {
	const char *typed;
	const char *best;
	unsigned distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);

#endif

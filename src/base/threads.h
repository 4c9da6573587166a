/* Running one function on several threads. */
#ifndef BASE_THREADS_H
#define BASE_THREADS_H

#define THREADS_MAX 256

/* How many CPUs this process may run on, at most THREADS_MAX. */
unsigned threads_available(void);

/*
 * Calls @work once for each index below @count, side by side, and waits. Index 0
 * runs on the calling thread, and so, after it, does any whose thread cannot start.
 */
void threads_run(unsigned count, void (*work)(void *context, unsigned index), void *context);

#endif

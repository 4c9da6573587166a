/* A library's variables: thread-local in each model, its own, and another file's. */
#include <stdio.h>

struct tally {
	long first, second;
	int slots[4];
};

__thread struct tally exported_tally;
static __thread struct tally own_tally;
__thread long quick_count __attribute__((tls_model("initial-exec")));
struct tally shared_tally;
extern struct tally foreign_tally;

long count(int slot);
long count(int slot)
{
	exported_tally.second++;
	own_tally.slots[slot]++;
	quick_count++;
	shared_tally.slots[2]++;
	return foreign_tally.second + own_tally.slots[slot / 2];
}

/*
 * Moves money between accounts, for memory samples.
 *
 * usage: accounts TRANSFERS [fault]    with "fault", every transfer takes two page faults
 */
#include <stdlib.h>
#include <sys/mman.h>

#define ACCOUNTS 4096
#define PAGE_BYTES 4096

struct account {
	long balance;
	struct {
		int sent, received;
	} stats;
	char history[PAGE_BYTES - 16];
};

struct {
	long volume;
	long by_amount[64];
} totals;

__attribute__((noipa)) static void transfer(struct account *from, struct account *to, long amount)
{
	from->balance = -amount;
	from->stats.sent++;
	to->balance = amount;
	to->stats.received++;
	totals.volume += amount;
	totals.by_amount[amount]++;
}

int main(int argc, char **argv)
{
	size_t size_bytes = ACCOUNTS * sizeof(struct account);
	struct account *accounts =
		mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (argc < 2 || accounts == MAP_FAILED)
		return 2;
	madvise(accounts, size_bytes, MADV_NOHUGEPAGE);
	for (long i = 0, count = strtol(argv[1], NULL, 10); i < count; i++) {
		if (argc > 2 && i % (ACCOUNTS / 2) == 0)
			madvise(accounts, size_bytes, MADV_DONTNEED);
		transfer(&accounts[2 * i % ACCOUNTS], &accounts[(2 * i + 1) % ACCOUNTS], i % 64);
	}
	return 0;
}

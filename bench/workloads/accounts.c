/*
 * Moves money between accounts, for memory samples.
 *
 * usage: accounts ACCOUNTS TRANSFERS [fault]    with "fault", a transfer takes two page faults
 */
#include <stdlib.h>
#include <sys/mman.h>

#define PAGE_BYTES 4096
#define RESIDENT_TRANSFERS 2048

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
	long count = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
	size_t size_bytes = count * sizeof(struct account);
	struct account *accounts = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE,
					MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (count < 2 || accounts == MAP_FAILED)
		return 2;
	madvise(accounts, size_bytes, MADV_NOHUGEPAGE);
	for (long i = 0, transfers = strtol(argv[2], NULL, 10); i < transfers; i++) {
		if (argc > 3 && i % RESIDENT_TRANSFERS == 0)
			madvise(accounts, size_bytes, MADV_DONTNEED);
		transfer(&accounts[2 * i % count], &accounts[(2 * i + 1) % count], i % 64);
	}
	return 0;
}

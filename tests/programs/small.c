/* A short run with no C library, so that its recordings are small enough to sweep. */
#include <sys/sdt.h>

struct account {
	long balance;
	struct {
		int deposits, refusals;
	} counts;
};

struct account accounts[3];

static inline int is_odd(long amount)
{
	return amount & 1;
}

static __attribute__((noinline)) void deposit(struct account *account, long amount)
{
	STAP_PROBE2(small, deposit, amount, "text");
	if (is_odd(amount)) {
		account->counts.refusals++;
		return;
	}
	account->balance += amount;
	account->counts.deposits++;
}

void start(void)
{
	for (volatile long amount = 0; amount < 5; amount++)
		deposit(&accounts[amount % 3], amount);
#ifdef __aarch64__
	__asm__ volatile("mov x0, #0; mov x8, #94; svc #0");
#else
	__asm__ volatile("xor %edi, %edi; mov $231, %eax; syscall");
#endif
}

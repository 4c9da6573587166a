/* Calls, loops and structs with no C library, so that a recording of it is a few kilobytes. */
#define APART __attribute__((noipa))

struct account {
	long balance;
	struct {
		int deposits, withdrawals;
	} counts;
};

_Noreturn void start(void);

static struct account accounts[4];

static APART void deposit(struct account *account, long amount)
{
	account->balance += amount;
	account->counts.deposits++;
}

static APART void withdraw(struct account *account, long amount)
{
	if (account->balance >= amount)
		deposit(account, -amount);
	account->counts.withdrawals++;
}

static void system_call(long number)
{
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = 0;

	__asm__ volatile("svc #0" : "+r"(x0) : "r"(x8) : "memory");
}

void start(void)
{
	static void (*volatile const steps[])(struct account *, long) = { deposit, withdraw };
	const long sched_yield = 124, exit = 93;

	for (long i = 0; i < 10; i++) {
		steps[i % 2](&accounts[i % 3], i);
		if (i == 5)
			system_call(sched_yield);
	}
	for (;;)
		system_call(exit);
}

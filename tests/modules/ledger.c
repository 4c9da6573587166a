/* While it loads, it touches its own variables and the kernel's, each a known number of times. */
#include <asm/alternative.h>
#include <linux/module.h>
#include <linux/percpu.h>
#include <linux/sched.h>

#define ROUNDS 100

struct ledger {
	long opened, entries[4];
	struct task_struct *owner;
};

struct ledger ledger;
DEFINE_PER_CPU(long, ledger_visits);

noinline int ledger_note(int slot);
int ledger_note(int slot)
{
	ledger.entries[slot]++;
	(*raw_cpu_ptr(&ledger_visits))++;
	return ledger.owner->pid + current->prio;
}

/* The loader takes the file's load away, and puts a store and a branch where it has none. */
noinline void ledger_patched(struct ledger *book);
void ledger_patched(struct ledger *book)
{
	asm volatile(ALTERNATIVE("ldr xzr, [%0]", "nop", ARM64_ALWAYS_SYSTEM)::"r"(book));
	asm volatile(ALTERNATIVE("nop", "str xzr, [%0]", ARM64_ALWAYS_SYSTEM)::"r"(book));
	asm volatile(ALTERNATIVE("nop", "cbz %0, .", ARM64_ALWAYS_SYSTEM)::"r"(book));
}

static int __init ledger_init(void)
{
	ledger.owner = current;
	for (int i = 0; i < ROUNDS; i++)
		ledger.opened += ledger_note(i % 4);
	ledger_patched(&ledger);
	return 0;
}

module_init(ledger_init);
MODULE_DESCRIPTION("Variables to be named");
MODULE_LICENSE("Apache-2.0");

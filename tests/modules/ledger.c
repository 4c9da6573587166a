/* A module's own variables, and a member reached through the kernel's pointers. */
#include <linux/module.h>
#include <linux/percpu.h>
#include <linux/sched.h>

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

MODULE_DESCRIPTION("Variables to be named");
MODULE_LICENSE("Apache-2.0");

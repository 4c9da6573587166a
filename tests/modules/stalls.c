/*
 * A write to /proc/stalls does known work in each context. Each of these functions executes exactly
 * 1,000 instructions a call, and is called only if the kernel agrees on the context.
 *
 *	for_task     10 calls, with interrupts on
 *	for_lock     1 call in each of 20 sections under spin_lock_irqsave(), but 300 in the eighth,
 *	             which rare_path() leads to
 *	for_hardirq  200 calls, in one interrupt of CPU 1; so write from CPU 0
 *	for_softirq  30 calls, in a tasklet that the interrupt leaves behind
 */
#include <linux/completion.h>
#include <linux/interrupt.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/smp.h>
#include <linux/spinlock.h>

#define THOUSAND(name)                                 \
	void name(void);                               \
	asm(".pushsection .text\n"                     \
	    ".type " #name ", %function\n" #name ":\n" \
	    "	mov x0, #499\n"                          \
	    "1:	subs x0, x0, #1\n"                     \
	    "	b.ne 1b\n"                               \
	    "	ret\n"                                   \
	    ".size " #name ", . - " #name "\n"         \
	    ".popsection")

THOUSAND(for_task);
THOUSAND(for_lock);
THOUSAND(for_hardirq);
THOUSAND(for_softirq);

static DEFINE_SPINLOCK(lock);
static DECLARE_COMPLETION(done);
static struct proc_dir_entry *entry;

static noinline void drain_queue(unsigned int length)
{
	unsigned long flags;

	spin_lock_irqsave(&lock, flags); /* masks */
	while (length--)
		for_lock();
	spin_unlock_irqrestore(&lock, flags);
	/* No tail call, so that each function keeps its frame. */
	barrier();
}

static noinline void rare_path(void)
{
	drain_queue(300); /* stalls */
	barrier();
}

static void run_tasklet(struct tasklet_struct *tasklet)
{
	for (int i = 0; in_serving_softirq() && i < 30; i++)
		for_softirq();
	complete(&done);
}

static DECLARE_TASKLET(tasklet, run_tasklet);

static void take_call(void *unused)
{
	for (int i = 0; in_hardirq() && i < 200; i++)
		for_hardirq();
	tasklet_schedule(&tasklet);
}

static ssize_t stalls_write(struct file *file, const char __user *text, size_t size, loff_t *offset)
{
	for (int i = 0; in_task() && i < 10; i++)
		for_task();
	for (int i = 0; i < 20; i++)
		if (i == 7)
			rare_path();
		else
			drain_queue(1);
	if (smp_call_function_single(1, take_call, NULL, false))
		return -ENXIO;
	wait_for_completion(&done);
	return size;
}

static const struct proc_ops stalls_ops = { .proc_write = stalls_write };

static int __init stalls_init(void)
{
	entry = proc_create("stalls", 0200, NULL, &stalls_ops);
	return entry ? 0 : -ENOMEM;
}

static void __exit stalls_exit(void)
{
	proc_remove(entry);
	tasklet_kill(&tasklet);
}

module_init(stalls_init);
module_exit(stalls_exit);
MODULE_DESCRIPTION("Known work in each context, and one long section with interrupts off");
MODULE_LICENSE("Apache-2.0");

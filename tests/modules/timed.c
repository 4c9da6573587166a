/*
 * A write to /proc/timed calls three functions whose lengths are known, and prints how long each
 * took by the CPU's counter.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/proc_fs.h>

static noinline void timed_work(void)
{
	for (int i = 0; i < 50000; i++)
		barrier();
}

static noinline void timed_delay(void)
{
	udelay(1000);
	barrier();
}

static noinline void timed_sleep(void)
{
	usleep_range(2000, 2000);
	barrier();
}

static void measure(const char *name, void (*function)(void), bool may_sleep)
{
	u64 start, ticks;

	if (!may_sleep)
		local_irq_disable();
	start = read_sysreg(cntvct_el0);
	function();
	ticks = read_sysreg(cntvct_el0) - start;
	if (!may_sleep)
		local_irq_enable();
	pr_crit("%s took %llu ns\n", name, ticks * NSEC_PER_SEC / read_sysreg(cntfrq_el0));
}

static ssize_t timed_write(struct file *file, const char __user *text, size_t size, loff_t *offset)
{
	measure("timed_work", timed_work, false);
	measure("timed_delay", timed_delay, false);
	measure("timed_sleep", timed_sleep, true);
	return size;
}

static const struct proc_ops timed_ops = { .proc_write = timed_write };

static int __init timed_init(void)
{
	return proc_create("timed", 0200, NULL, &timed_ops) ? 0 : -ENOMEM;
}

module_init(timed_init);
MODULE_DESCRIPTION("Work, a delay and a sleep of known lengths");
MODULE_LICENSE("Apache-2.0");

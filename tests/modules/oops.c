/* Writing N to /proc/oops calls oops_round() N times, and then oops_store() writes through NULL. */
#include <linux/module.h>
#include <linux/proc_fs.h>

static int *volatile nowhere;
static volatile unsigned int rounds_done;

static noinline void oops_round(void)
{
	rounds_done++;
}

static noinline void oops_store(void)
{
	*nowhere = 1;
}

static ssize_t oops_write(struct file *file, const char __user *text, size_t size, loff_t *offset)
{
	unsigned int rounds;
	int error = kstrtouint_from_user(text, size, 10, &rounds);

	if (error)
		return error;
	while (rounds--)
		oops_round();
	oops_store();
	return size;
}

static const struct proc_ops oops_ops = { .proc_write = oops_write };

static int __init oops_init(void)
{
	return proc_create("oops", 0200, NULL, &oops_ops) ? 0 : -ENOMEM;
}

module_init(oops_init);
MODULE_DESCRIPTION("A write through NULL");
MODULE_LICENSE("Dual MIT/GPL");

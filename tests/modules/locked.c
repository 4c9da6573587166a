/*
 * Writing N to /proc/locked runs N rounds of
 *
 *	spin_lock_irq(); A(); B(); spin_unlock_irq(); C();
 *
 * where A, B and C execute exactly 6,000, 2,000 and 1,000 instructions. Built with
 * -DSWAPPED, the functions are X, Y and Z, and the first two swap their shares.
 */
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/spinlock.h>

/* In assembly, so that no compiler changes the counts. */
#define BUSY_FUNCTION(name, padding, instructions)                     \
	void name(void);                                               \
	asm(".pushsection .text\n"                                     \
	    ".type " #name ", %function\n" #name ":\n"                 \
	    "	mov x0, #(" #instructions " - 2 - " #padding ") / 2\n" \
	    "	.rept " #padding "; nop; .endr\n"                      \
	    "1:	subs x0, x0, #1\n"                                     \
	    "	b.ne 1b\n"                                               \
	    "	ret\n"                                                   \
	    ".size " #name ", . - " #name "\n"                         \
	    ".popsection")

#ifdef SWAPPED
BUSY_FUNCTION(X, 2, 2000);
BUSY_FUNCTION(Y, 4, 6000);
BUSY_FUNCTION(Z, 2, 1000);
#define A X
#define B Y
#define C Z
#else
BUSY_FUNCTION(A, 0, 6000);
BUSY_FUNCTION(B, 0, 2000);
BUSY_FUNCTION(C, 0, 1000);
#endif

static DEFINE_SPINLOCK(lock);
static struct proc_dir_entry *entry;

static noinline void locked_round(void)
{
	spin_lock_irq(&lock);
	A();
	B();
	spin_unlock_irq(&lock);
	C();
}

static ssize_t locked_write(struct file *file, const char __user *text, size_t size, loff_t *offset)
{
	unsigned int rounds;
	int error = kstrtouint_from_user(text, size, 10, &rounds);

	if (error)
		return error;
	while (rounds--)
		locked_round();
	return size;
}

static const struct proc_ops locked_ops = { .proc_write = locked_write };

static int __init locked_init(void)
{
	entry = proc_create("locked", 0200, NULL, &locked_ops);
	return entry ? 0 : -ENOMEM;
}

static void __exit locked_exit(void)
{
	proc_remove(entry);
}

module_init(locked_init);
module_exit(locked_exit);
MODULE_DESCRIPTION("Known work under spin_lock_irq");
MODULE_LICENSE("Apache-2.0");

/*
 * Writing N to /proc/keyed runs N rounds, and then flips a static key, which is off at first. A
 * round calls work_on() or work_off(). Both execute exactly 1,201 instructions, and have the same
 * branches; so do the two arms that call them.
 */
#include <linux/jump_label.h>
#include <linux/module.h>
#include <linux/proc_fs.h>

/* In assembly, so that no compiler changes the counts or the shapes. */
#define BUSY_FUNCTION(name)                            \
	void name(void);                               \
	asm(".pushsection .text\n"                     \
	    ".type " #name ", %function\n" #name ":\n" \
	    "	mov x0, #599\n"                          \
	    "	mov x1, #0\n"                            \
	    "1:	subs x0, x0, #1\n"                     \
	    "	b.ne 1b\n"                               \
	    "	ret\n"                                   \
	    ".size " #name ", . - " #name "\n"         \
	    ".popsection")

BUSY_FUNCTION(work_on);
BUSY_FUNCTION(work_off);

static DEFINE_STATIC_KEY_FALSE(key);
static struct proc_dir_entry *entry;

/* The key's own branch is matched by one at the start of the other arm. */
static noinline void keyed_round(void)
{
	asm volatile("1:	nop\n"
		     "	.pushsection __jump_table, \"aw\"\n"
		     "	.align 3\n"
		     "	.long 1b - ., 3f - .\n"
		     "	.quad %c0 - .\n"
		     "	.popsection\n"
		     "	b 2f\n"
		     "	brk #0\n"
		     "2:	bl work_off\n"
		     "	b 4f\n"
		     "3:	bl work_on\n"
		     "	b 4f\n"
		     "	brk #0\n"
		     "4:"
		     :
		     : "i"(&key)
		     : "x0", "x1", "x30", "cc");
}

static ssize_t keyed_write(struct file *file, const char __user *text, size_t size, loff_t *offset)
{
	unsigned int rounds;
	int error = kstrtouint_from_user(text, size, 10, &rounds);

	if (error)
		return error;
	while (rounds--)
		keyed_round();
	if (static_key_enabled(&key))
		static_branch_disable(&key);
	else
		static_branch_enable(&key);
	return size;
}

static const struct proc_ops keyed_ops = { .proc_write = keyed_write };

static int __init keyed_init(void)
{
	entry = proc_create("keyed", 0200, NULL, &keyed_ops);
	return entry ? 0 : -ENOMEM;
}

static void __exit keyed_exit(void)
{
	proc_remove(entry);
}

module_init(keyed_init);
module_exit(keyed_exit);
MODULE_DESCRIPTION("A static key with two arms of the same shape");
/* The functions that flip a key are exported to no other kind of module. */
MODULE_LICENSE("Dual MIT/GPL");

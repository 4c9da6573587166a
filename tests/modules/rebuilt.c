/* Builds of this differ only in the name WORK and in ROUNDS. Reading `run` calls that function. */
#include <linux/module.h>

/* 2 * ROUNDS + 2 instructions, whatever the compiler. */
void WORK(void);
asm(".text\n"
    ".type " __stringify(WORK) ", %function\n" __stringify(
	    WORK) ":\n"
		  "	mov x0, #" __stringify(ROUNDS) "\n"
						       "1:	subs x0, x0, #1\n"
						       "	b.ne 1b\n"
						       "	ret\n"
						       ".size " __stringify(
							       WORK) ", . - " __stringify(WORK));

static int run(char *text, const struct kernel_param *parameter)
{
	WORK();
	return 0;
}

static const struct kernel_param_ops operations = { .get = run };

module_param_cb(run, &operations, NULL, 0444);
MODULE_DESCRIPTION("One module in several builds");
MODULE_LICENSE("Apache-2.0");

/* Loading it calls a function that starts with a static key's site, whose versions look alike. */
#include <linux/jump_label.h>
#include <linux/module.h>

DEFINE_STATIC_KEY_FALSE(undecided_key);

/* The arms meet only at an address that the trace gives. */
void starts_with_site(void);
asm(".pushsection .text\n"
    ".type starts_with_site, %function\n"
    "starts_with_site:\n"
    "1:	nop\n"
    "	b 3f\n"
    "2:	adr x1, 4f\n"
    "	br x1\n"
    "3:	adr x1, 4f\n"
    "	br x1\n"
    "4:	ret\n"
    ".size starts_with_site, . - starts_with_site\n"
    ".popsection\n"
    ".pushsection __jump_table, \"aw\"\n"
    ".align 3\n"
    ".long 1b - ., 2b - .\n"
    ".quad undecided_key - .\n"
    ".popsection");

int calls_site(void);
int calls_site(void)
{
	starts_with_site();
	return 0;
}

static int __init undecided_init(void)
{
	/* This code is not known, so only an indirect call shows where it goes. */
	int (*volatile call)(void) = calls_site;

	return call();
}

module_init(undecided_init);
MODULE_DESCRIPTION("A function that starts with a site which no trace can decide");
MODULE_LICENSE("Dual MIT/GPL");

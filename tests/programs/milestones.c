/* milestones COUNT: takes a million branches between each two calls of milestone(). */
#include <stdlib.h>

static __attribute__((noipa)) void milestone(void)
{
}

static __attribute__((noipa)) void descend(long depth)
{
	for (long i = 0; !depth && i < 1000000; i++)
		__asm__ volatile("");
	depth ? descend(depth - 1) : milestone();
	__asm__ volatile("");
}

int main(int argc, char **argv)
{
	for (long depth = 0; argc == 2 && depth < atol(argv[1]); depth++)
		descend(depth);
	return 0;
}

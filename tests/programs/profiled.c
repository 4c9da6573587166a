/* For coverage and compiler profiles: inlining, an indirect call, and code that never runs. */
#include <stdio.h>

static inline int clamp(int value)
{
	if (value > 700)
		return 700;
	return value;
}

static inline int scale(int value)
{
	return clamp(value * 3) + 1;
}

__attribute__((noinline)) static int rare(int value)
{
	return printf("%d\n", value);
}

__attribute__((noinline)) static int common(int value)
{
	return scale(value) ^ 5;
}

__attribute__((noinline)) static int never(int value)
{
	if (value > 3)
		return puts("never");
	return 0;
}

static int (*volatile steps[])(int) = { common, rare };

int main(int argc, char **argv)
{
	int sum = 0;

	for (int i = 0; i < 1000; i++) {
		sum += steps[i % 250 == 0](i);
		if (argc > 5)
			sum += never(*argv[1]);
	}
	return sum == 0;
}

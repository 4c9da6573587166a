/* For a debugger to step through: recursion, inlining, a tail call, alloca, callbacks, longjmp. */
#include <alloca.h>
#include <setjmp.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

/* In stepped_library.c, and bound at the first call. */
long visit(long (*callback)(long), long count);

static const char greeting[] = "constant";
static volatile long total = 41;
static jmp_buf escape;

static inline __attribute__((always_inline)) long twice(long value)
{
	total += value;
	return 2 * value;
}

static NOINLINE long leaf(long value)
{
	long result = twice(value);

	return result + greeting[value & 7];
}

static NOINLINE long descend(long depth)
{
	long below;

	if (!depth)
		return leaf(depth);
	below = descend(depth - 1);
	total += below;
	return below + twice(depth);
}

static NOINLINE long forward(long value)
{
	total ^= value;
	return leaf(value + 1);
}

static NOINLINE long with_alloca(long count)
{
	volatile long *room = alloca(count * sizeof(*room));

	for (long i = 0; i < count; i++)
		room[i] = forward(i);
	return room[count / 2];
}

static NOINLINE void leave(void)
{
	longjmp(escape, 1);
}

static NOINLINE void one_round(long number)
{
	total += descend(number % 4);
	total += with_alloca(1 + number % 3);
	total += visit(number & 1 ? leaf : forward, 2);
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? atol(argv[1]) : 3;

	for (long number = 0; number < rounds; number++) {
		one_round(number);
		one_round(number + 1);
	}
	if (!setjmp(escape))
		leave();
	return leaf(0) < 0;
}

/* Fires probes with every kind of argument, and prints what it passed to each, as JSON lines. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sdt.h>

#define APART __attribute__((noinline))

/* What the program prints must not change how the compiler passes the arguments. */
#define EXPECT(name, ...) puts("[\"" #name "\", [" #__VA_ARGS__ "]]")

struct pair {
	int16_t low;
	int64_t high;
};

int global = -41;
long global_array[6] = { 10, 20, 30, 40, 50, 60 };
long zeroed;
struct pair global_pair = { -7, 1L << 40 };
static volatile int seed = 1;
__thread int per_thread = 77;
__thread long thread_array[3] = { 5, -6, 7 };
/* Nothing touches these pages before a probe's argument is read from them. */
long untouched[1 << 16] = { [1 << 15] = 123456789 };

APART void counts(int a)
{
	STAP_PROBE(values, none);
	STAP_PROBE1(values, n1, a);
	STAP_PROBE2(values, n2, a, a + 1);
	STAP_PROBE3(values, n3, a, a + 1, a + 2);
	STAP_PROBE4(values, n4, a, a + 1, a + 2, a + 3);
	STAP_PROBE5(values, n5, a, a + 1, a + 2, a + 3, a + 4);
	STAP_PROBE6(values, n6, a, a + 1, a + 2, a + 3, a + 4, a + 5);
	STAP_PROBE7(values, n7, a, a + 1, a + 2, a + 3, a + 4, a + 5, a + 6);
	STAP_PROBE8(values, n8, a, a + 1, a + 2, a + 3, a + 4, a + 5, a + 6, a + 7);
}

APART void many(int a, int b, int c, int d, int e, int f, int g, int h, int i, long j, int k,
		long l)
{
	STAP_PROBE9(values, n9, a, b, c, d, e, f, g, h, i);
	STAP_PROBE10(values, n10, a, b, c, d, e, f, g, h, i, j);
	STAP_PROBE11(values, n11, a, b, c, d, e, f, g, h, i, j, k);
	STAP_PROBE12(values, n12, a, b, c, d, e, f, g, h, i, j, k, l);
}

APART void constants(void)
{
	STAP_PROBE6(values, constants, 0, 5, -7, 1250999896491L, 4000000000U, UINT64_MAX);
}

APART void narrow(int8_t a, uint8_t b, int16_t c, uint16_t d, int32_t e, uint32_t f)
{
	STAP_PROBE6(values, narrow, a, b, c, d, e, f);
}

APART void elements(const long *longs, const int8_t *bytes, const struct pair *pair, long at,
		    int near)
{
	STAP_PROBE7(values, elements, longs[0], longs[-1], longs[at], longs[near], bytes[at],
		    pair->low, pair->high);
}

APART void globals(long at)
{
	STAP_PROBE6(values, globals, global, global_array[3], global_array[at], global_pair.low,
		    global_pair.high, zeroed);
}

APART void lone_globals(void)
{
	STAP_PROBE1(values, lone, zeroed);
}

APART void far_global(void)
{
	STAP_PROBE1(values, untouched, untouched[1 << 15]);
}

APART void thread_locals(long at)
{
	STAP_PROBE3(values, thread_locals, per_thread, thread_array[1], thread_array[at]);
}

APART void floats(float single, double twice)
{
	STAP_PROBE2(values, floats, single, twice);
}

APART void sites(int a, long b)
{
	STAP_PROBE1(values, sites, a);
	STAP_PROBE2(values, sites, b, a);
}

int main(void)
{
	int one = seed;
	long longs[] = { -one, 100 * one, 200 * one, -300L * one };
	int8_t bytes[] = { 1, 2, (int8_t)(-3 * one) };
	struct pair *pair = malloc(sizeof(*pair));

	if (!pair)
		return 1;
	counts(one);
	EXPECT(none);
	EXPECT(n1, 1);
	EXPECT(n2, 1, 2);
	EXPECT(n3, 1, 2, 3);
	EXPECT(n4, 1, 2, 3, 4);
	EXPECT(n5, 1, 2, 3, 4, 5);
	EXPECT(n6, 1, 2, 3, 4, 5, 6);
	EXPECT(n7, 1, 2, 3, 4, 5, 6, 7);
	EXPECT(n8, 1, 2, 3, 4, 5, 6, 7, 8);
	many(one, 2 * one, 3 * one, 4 * one, 5 * one, 6 * one, 7 * one, 8 * one, -9 * one,
	     10000000000L * one, 11 * one, -12L * one);
	EXPECT(n9, 1, 2, 3, 4, 5, 6, 7, 8, -9);
	EXPECT(n10, 1, 2, 3, 4, 5, 6, 7, 8, -9, 10000000000);
	EXPECT(n11, 1, 2, 3, 4, 5, 6, 7, 8, -9, 10000000000, 11);
	EXPECT(n12, 1, 2, 3, 4, 5, 6, 7, 8, -9, 10000000000, 11, -12);
	constants();
	EXPECT(constants, 0, 5, -7, 1250999896491, 4000000000, 18446744073709551615);
	narrow((int8_t)-one, (uint8_t)-one, (int16_t)(-3 * one), (uint16_t)(-3 * one), -5 * one,
	       (uint32_t)(-5 * one));
	EXPECT(narrow, -1, 255, -3, 65533, -5, 4294967291);
	*pair = (struct pair){ (int16_t)(-2 * one), 99L * one };
	elements(longs + 1, bytes, pair, 2L * one, -one);
	EXPECT(elements, 100, -1, -300, -1, -3, -2, 99);
	zeroed += 8L * one;
	globals(5L * one);
	EXPECT(globals, -41, 40, 60, -7, 1099511627776, 8);
	lone_globals();
	EXPECT(lone, 8);
	far_global();
	EXPECT(untouched, 123456789);
	thread_locals(2L * one);
	EXPECT(thread_locals, 77, -6, 7);
	floats(1.5F * (float)one, -0.1 * one);
	EXPECT(floats, 1.5, -0.1);
	sites(one, -2L * one);
	EXPECT(sites, 1);
	EXPECT(sites, -2, 1);
	free(pair);
	return 0;
}

// Functions that go by several names, and one in a second executable segment.
#include <cstdlib>

#define KEEP __attribute__((noipa))

volatile long total;

template <typename T> struct Box {
	static KEEP void fill(T value)
	{
		total += value;
	}
};

static inline __attribute__((always_inline)) void bump(long by)
{
	total += by;
}

extern "C" {
KEEP void the_longer_name()
{
	bump(1);
}
void other() __attribute__((alias("the_longer_name")));

KEEP void clone() asm("split.isra.0");
void clone()
{
	total += 2;
}

KEEP __attribute__((section(".far"))) void far()
{
	total += 3;
}
}

int main()
{
	void *volatile block = malloc(1);

	free(block);
	Box<int>::fill(1);
	Box<long>::fill(2);
	other();
	clone();
	far();
}

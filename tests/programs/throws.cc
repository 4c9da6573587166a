// An exception that passes a destructor in each frame of a recursion.
#define APART extern "C" __attribute__((noipa))

static volatile unsigned sink;

APART void tidy()
{
	sink = sink + 1;
}

struct Guard {
	~Guard()
	{
		tidy();
	}
};

APART void thrower()
{
	if (sink < ~0U)
		throw 1;
}

APART void guarded(unsigned depth)
{
	Guard guard;

	if (depth)
		guarded(depth - 1);
	else
		thrower();
}

APART void catcher()
{
	try {
		guarded(2);
	} catch (int) {
		tidy();
	}
}

int main()
{
	catcher();
	tidy();
	return 0;
}

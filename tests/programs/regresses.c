/* With -DWORSE, each of 100 requests calls check() once more, and 10 of them take a cold path. */
#define KEEP __attribute__((noipa))

static volatile long total;

KEEP void check(void)
{
	total++;
}

__attribute__((cold)) KEEP void complain(void)
{
	total--;
}

KEEP void handle(int request)
{
	check();
#ifdef WORSE
	check();
	if (request % 10 == 0)
		complain();
#endif
	total += request;
}

int main(void)
{
	for (int request = 0; request < 100; request++)
		handle(request);
	return 0;
}

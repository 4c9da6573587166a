/* Moves back and forth between two CPUs, a few calls deep. */
#include <sched.h>

__attribute__((noinline)) static int hop(int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	return !sched_setaffinity(0, sizeof(cpus), &cpus);
}

__attribute__((noinline)) static int there_and_back(void)
{
	return hop(1) + hop(0);
}

int main(void)
{
	int hops = 0;

	for (int i = 0; i < 10; i++)
		hops += there_and_back();
	return hops != 20;
}

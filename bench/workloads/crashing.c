/* Does the work of library.c, and then writes through NULL. */
int library_main(int argc, char **argv);

#define main library_main
#include "library.c" /* NOLINT(bugprone-suspicious-include) */
#undef main

static int *volatile nowhere;

int main(int argc, char **argv)
{
	*nowhere = library_main(argc, argv);
	return 0;
}

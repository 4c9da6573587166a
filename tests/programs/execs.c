/* Becomes the program that its first argument names, if it has one. */
#include <unistd.h>

int main(int argc, char **argv)
{
	return argc > 1 && execv(argv[1], argv + 1);
}

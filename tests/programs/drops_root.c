/* Gives up root, if it has it, and starts itself again from a descriptor that it kept. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define NOBODY 65534

int main(int argc, char **argv)
{
	char path[32];

	if (argc > 1)
		return puts("ran") < 0;
	(void)snprintf(path, sizeof(path), "/dev/fd/%d", open(argv[0], O_RDONLY));
	if (!geteuid() && setuid(NOBODY))
		return 1;
	execl(path, path, "again", NULL);
	return 1;
}

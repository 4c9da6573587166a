/* Maps a file and anonymous memory as code, and rewrites one function in place. */
#include <dlfcn.h>
#include <stdint.h>
#include <sys/mman.h>

#define PAGE_BYTES 4096
#define ADD_ONE 0x91000400
#define RET 0xd65f03c0

/* Writes a function that adds @count, one at a time, and calls it. */
static long generate_and_call(uint32_t *code, int count)
{
	for (int i = 0; i < count; i++)
		code[i] = ADD_ONE;
	code[count] = RET;
	__builtin___clear_cache((char *)code, (char *)(code + count + 1));
	return ((long (*)(long))code)(0);
}

/* With an argument it only loads and unloads that library, three times. */
int main(int argc, char **argv)
{
	if (argc > 1) {
		for (int i = 0; i < 3; i++) {
			void *library = dlopen(argv[1], RTLD_NOW);

			if (!library || dlclose(library))
				return 1;
		}
		return 0;
	}
	uint32_t *code =
		mmap(0, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (mprotect(code, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC))
		return 1;
	long sum = generate_and_call(code, 3);

	sum += generate_and_call(code + 512, 5);
	sum += generate_and_call(code, 7);
	return sum != 15;
}

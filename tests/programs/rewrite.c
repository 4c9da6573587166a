/* Maps a file and anonymous memory as code, and rewrites functions in place. */
#include <dlfcn.h>
#include <stdint.h>
#include <sys/mman.h>

#define PAGE_BYTES 4096UL
#define ADD_ONE 0x91000400
#define RET 0xd65f03c0

/* Writes a function that adds @count, one at a time. */
static uint32_t *generate(uint32_t *code, int count)
{
	for (int i = 0; i < count; i++)
		code[i] = ADD_ONE;
	code[count] = RET;
	__builtin___clear_cache((char *)code, (char *)(code + count + 1));
	return code;
}

static long call(uint32_t *code)
{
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
		mmap(0, 2 * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (mprotect(code, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC))
		return 1;
	long sum = call(generate(code, 3));

	sum += call(generate(code + 512, 5));
	sum += call(generate(code, 7));
	/* As a JIT does that is never writable and executable at once; across two pages. */
	for (int count = 1; count <= 4; count++) {
		mprotect(code, 2 * PAGE_BYTES, PROT_READ | PROT_WRITE);
		generate(code + 1022, count);
		mprotect(code, 2 * PAGE_BYTES, PROT_READ | PROT_EXEC);
		sum += call(code + 1022);
	}
	return sum != 25;
}

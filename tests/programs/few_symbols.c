/*
 * Thins /proc/kallsyms, which takes an emulated perf seconds to read. It keeps the bounds of the
 * kernel and its entry code, the code of modules, and one in so many of the other symbols.
 */
#include <stdio.h>
#include <string.h>

int main(void)
{
	static const char *const kept[] = { "text", "tramp", "vectors", " _edata\n", " _end\n" };
	char line[1024];

	for (unsigned number = 0; fgets(line, sizeof(line), stdin); number++) {
		int is_kept = number % 64 == 0 || (strchr(line, '[') && (line[17] | 0x20) == 't');

		for (size_t i = 0; i < sizeof(kept) / sizeof(*kept) && !is_kept; i++)
			is_kept = !!strstr(line + 18, kept[i]);
		if (is_kept)
			fputs(line, stdout);
	}
	return 0;
}

/*
 * Runs files through a fuzz target, with any compiler.
 *
 * usage: replay --target=NAME --stages=FOLDER FILE...
 */
#include <stdio.h>

#include "fuzz.h"

int main(int argc, char **argv)
{
	fuzz_start(argc, argv, true);
	for (int i = 1; i < argc; i++) {
		if (!strncmp(argv[i], "--", 2))
			continue;
		byte_list input = fuzz_read_file(argv[i]);
		/* With no room to spare, so that a sanitizer sees any read past the end. */
		uint8_t *exact = realloc(input.items, MAX(input.count, 1));

		REQUIRE(exact);
		(void)fprintf(stderr, "running %s\n", argv[i]);
		fuzz_one(exact, input.count);
		free(exact);
	}
	return 0;
}

/* The floor of the benchmark: maps a file as we do, and adds up its bytes. */
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"

int main(int argc, char **argv)
{
	struct mapped_file file;
	struct sl_error *error;
	uint64_t sum = 0;

	if (argc != 2)
		return 2;
	error = file_map(argv[1], &file);
	if (error) {
		(void)fprintf(stderr, "%s\n", sl_error_message(error));
		sl_error_destroy(error);
		return 1;
	}
	for (size_t at = 0; at + sizeof(sum) <= file.size_bytes; at += sizeof(sum))
		sum += load_u64(file.bytes + at);
	printf("%" PRIx64 "\n", sum);
	file_unmap(&file);
	return 0;
}

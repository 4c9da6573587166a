/*
 * Classifies the instructions in a raw file, one a line: classify a64|a32|t32 RULES FILE
 * A line is the offset, the size, the kind, the flags, and the target or the length of an IT block.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "isa/isa.h"

static void print_insn(size_t offset, const struct insn *insn)
{
	static const char *const kinds[] = { "plain", "direct", "indirect", "barrier",
					     "undefined" };
	static const char *const flags[] = { "conditional", "call", "return", "eret", "exchange" };

	printf("%zu %u %s", offset, insn->size_bytes, kinds[insn->kind]);
	for (unsigned bit = 0; bit < ARRAY_SIZE(flags); bit++) {
		if (insn->flags >> bit & 1)
			printf(" %s", flags[bit]);
	}
	if (insn->kind == INSN_DIRECT)
		printf(" to=%" PRIx32, (uint32_t)offset + (uint32_t)insn->displacement);
	if (insn->it_count)
		printf(" it=%u", insn->it_count);
	putchar('\n');
}

int main(int argc, char **argv)
{
	struct mapped_file file;
	struct sl_error *error;
	struct insn insn;
	unsigned rules;
	enum isa isa;

	if (argc != 4)
		return 2;
	isa = argv[1][0] == 't' ? ISA_T32 : strcmp(argv[1], "a32") == 0 ? ISA_A32 : ISA_A64;
	rules = (unsigned)strtoul(argv[2], NULL, 0);
	error = file_map(argv[3], &file);
	if (error) {
		fprintf(stderr, "%s\n", sl_error_message(error));
		sl_error_destroy(error);
		return 1;
	}
	for (size_t at = 0;
	     isa_decode(isa, rules, file.bytes + at, file.size_bytes - at, at, &insn);
	     at += insn.size_bytes)
		print_insn(at, &insn);
	file_unmap(&file);
	return 0;
}

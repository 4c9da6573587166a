/*
 * AutoFDO's text: ranges, single addresses (none here) and branches, each list after
 * its length. Its addresses are offsets in the ELF file.
 */
#include <inttypes.h>

#include "code/store.h"
#include "export/binaries.h"

/* The kernel's offsets are not those of its file. 0 if @offset is elsewhere. */
static uint64_t in_file(const struct binary *binary, uint64_t offset)
{
	uint64_t address = binary_address(binary, offset);
	GElf_Phdr segment;

	for (int i = 0; address && gelf_getphdr(binary->code->file->elf.elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			return address - segment.p_vaddr + segment.p_offset;
	return 0;
}

/* Returns how many there are. With no @output it only counts them. */
static size_t put_ranges(const struct binary *binary, struct output *output)
{
	const struct tally_row *end = binary->rows.items + binary->rows.count;
	uint64_t count = 0;
	size_t ranges = 0;

	vec_for_each(row, &binary->rows) {
		count += row->count;
		if (row + 1 < end && row[1].block.offset == row->block.offset &&
		    row[1].block.size_bytes == row->block.size_bytes)
			continue;
		if (output)
			output_print(output, "%" PRIx64 "-%" PRIx64 ":%" PRIu64 "\n",
				     in_file(binary, row->block.offset),
				     in_file(binary, block_last_offset(&row->block)), count);
		ranges++;
		count = 0;
	}
	return ranges;
}

/* Only DWARF 5 has this section, and compilers that write that version use it. */
static struct sl_error *check_dwarf_version(struct export_job *job, const struct binary *binary)
{
	GElf_Shdr header;

	if (!elf_file_section(&binary->code->file->elf, ".debug_line_str", &header))
		return NULL;
	return export_note(
		job,
		"warning: %s has DWARF 5, in which create_gcov 0.19 finds no lines; use --to gcc, or build it with -gdwarf-4",
		code_name(binary->code));
}

static struct sl_error *write_binary(struct export_job *job, const struct binary *binary,
				     struct output *output)
{
	size_t branches = 0;

	output_print(output, "%zu\n", put_ranges(binary, NULL));
	put_ranges(binary, output);
	/* Those that come from elsewhere are last. */
	vec_for_each(jump, &binary->jumps)
		branches += jump->from != OFFSET_ELSEWHERE;
	output_print(output, "0\n%zu\n", branches);
	for (const struct jump *jump = binary->jumps.items; branches--; jump++)
		output_print(output, "%" PRIx64 "->%" PRIx64 ":%" PRIu64 "\n",
			     in_file(binary, jump->from), in_file(binary, jump->to), jump->count);
	struct sl_error *error = check_dwarf_version(job, binary);

	return error ? error : export_check_lines(job, binary);
}

static struct sl_error *write_autofdo(struct export_job *job)
{
	return export_each_binary(job, write_binary);
}

const struct export_format autofdo_format = {
	.about = { "autofdo", "ranges and branches, for create_gcov --profiler=text",
		   "sightline.autofdo" },
	.filter_keys = BINARY_PROFILES_FILTER_KEYS,
	.takes_samples = true,
	.write = write_autofdo,
};

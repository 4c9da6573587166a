/* The targets whose input is a recording, or a binary file beside one. */
#include <zlib.h>
#include <zstd.h>

#include "api/recording.h"
#include "code/store.h"
#include "formats/profile_file.h"
#include "fuzz.h"
#include "symbols/jit_lines.h"

void fuzz_perf(struct reader input)
{
	question(open_bundle("perf.data", input));
}

/* With --registers, it is a sink dump. */
void fuzz_snapshot(struct reader input)
{
	question(open_bundle("trace.bin", input));
}

/* The input takes the place of the stage's packets. Its first byte chooses their core. */
void fuzz_spe(struct reader input)
{
	struct sl_recording *handle = open_bundle("", reader_of("", 0));
	struct fragment *fragment;

	REQUIRE(handle && handle->recording.spe.fragments.count);
	fragment = &handle->recording.spe.fragments
			    .items[read_u8(&input) % handle->recording.spe.fragments.count];
	fragment->bytes = input.at;
	fragment->size_bytes = input.left;
	question(handle);
}

static void check_load(const struct jit_load *load, struct mapped_file file)
{
	struct names names = { 0 };
	jit_lines lines = { 0 };

	REQUIRE(load->size_bytes && load->address + load->size_bytes > load->address);
	REQUIRE(load->bytes > file.bytes &&
		load->size_bytes <= file.size_bytes - (size_t)(load->bytes - file.bytes));
	REQUIRE(jit_lines_load(&lines, load->code, &names));
	for (uint64_t offset = 0; offset < load->size_bytes;) {
		struct source_line line = jit_lines_find(&lines, offset);

		REQUIRE(line.start <= offset && offset < line.end);
		offset = line.end;
	}
	vec_deinit(&lines);
	names_deinit(&names);
}

void fuzz_jitdump(struct reader input)
{
	struct sl_recording *handle = open_bundle("jit-1000.dump", input);

	if (!handle)
		return;
	vec_for_each(file, &handle->store->jit_files) {
		REQUIRE(!(*file)->dump.gap == !(*file)->dump.problem);
		vec_for_each(load, &(*file)->dump.loads)
			check_load(load, (*file)->mapping);
	}
	question(handle);
}

/* A fuzzer cannot guess a checksum, so it is set right, unless more follows it. */
void fuzz_archive(struct reader input)
{
	struct reader rest = input;
	byte_list archive = { 0 };
	uLong crc = 0;

	read_bytes(&rest, strlen(ARCHIVE_MAGIC) + sizeof(uint32_t));
	for (uint8_t kind; (kind = read_u8(&rest)) != ARCHIVE_END;) {
		const uint8_t *entry = rest.at - 1;

		read_string(&rest);
		crc = crc32_z(crc, entry, (size_t)(rest.at - entry));
		if (kind == ARCHIVE_FILE)
			read_bytes(&rest, ZSTD_findFrameCompressedSize(rest.at, rest.left));
	}
	/* Any other kind of file would be read with no shelter from this machine's. */
	if (input.left < strlen(ARCHIVE_MAGIC) ||
	    memcmp(input.at, ARCHIVE_MAGIC, strlen(ARCHIVE_MAGIC)) != 0)
		return;
	append(&archive, input.at, input.left);
	if (rest.left == sizeof(uint32_t)) {
		archive.count -= sizeof(uint32_t);
		append_uint(&archive, crc, sizeof(uint32_t));
	}
	question(open_archive(reader_of(archive.items, archive.count)));
	vec_deinit(&archive);
}

static void collect(void *context, const void *bytes, size_t size_bytes)
{
	append(context, bytes, size_bytes);
}

/* Empty if @profile is refused. */
static byte_list rewrite(const byte_list *profile)
{
	struct profile_file contents = { 0 };
	byte_list written = { 0 };

	if (accepted(profile_file_read(&contents, "profile",
				       (struct mapped_file){ profile->items, profile->count })))
		profile_file_write(&contents, collect, &written);
	profile_file_deinit(&contents);
	return written;
}

/* The input lacks the checksum. What is read must be written as a profile that stays the same. */
void fuzz_profile(struct reader input)
{
	byte_list profile = { 0 }, once, twice;

	append(&profile, input.at, input.left);
	append_uint(&profile, crc32_z(0, input.at, input.left), sizeof(uint32_t));
	once = rewrite(&profile);
	twice = rewrite(&once);
	REQUIRE(twice.count == once.count);
	REQUIRE(!once.count || !memcmp(twice.items, once.items, once.count));
	question(open_bundle("perf.data", reader_of(profile.items, profile.count)));
	vec_deinit(&profile);
	vec_deinit(&once);
	vec_deinit(&twice);
}

/* Perf maps, kallsyms and console logs: a file must give the same names however it was saved. */
#include "api/recording.h"
#include "formats/console_log.h"
#include "fuzz.h"
#include "symbols/listing.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define STAGE_PID 1000

/* As an editor on Windows might save it, with some blank lines added. */
static byte_list resave(struct reader text)
{
	byte_list saved = { 0 };

	if (text.left >= 3 && !memcmp(text.at, BYTE_ORDER_MARK, 3))
		read_bytes(&text, 3);
	append(&saved, BYTE_ORDER_MARK "\r\n", 5);
	for (size_t i = 0; i < text.left; i++) {
		if (text.at[i] == '\n')
			append(&saved, " \r\n\r\n", 5);
		else
			append(&saved, text.at + i, 1);
	}
	return saved;
}

/* Walks all addresses, name by name. */
static uint64_t digest_of(const struct name_table *table)
{
	uint64_t digest = 1;

	for (uint64_t address = 0; address < UINT64_MAX;) {
		struct table_answer answer = table_find(table, address);

		REQUIRE(answer.end > address && (!answer.name || answer.start <= address));
		if (answer.name)
			digest = hash_pair(hash_pair(digest, hash_pair(answer.start, answer.end)),
					   hash_bytes(answer.name, strlen(answer.name)));
		address = answer.end;
	}
	return digest;
}

/* Each of these gives a digest of the names, or 0 if the file is refused. */
static uint64_t read_perf_map(struct sl_recording *handle)
{
	struct name_table table = { 0 };
	struct arena arena = { 0 };
	uint64_t digest = 0;

	if (handle && accepted(listing_load_perf_map(handle->store, STAGE_PID, &table, &arena)))
		digest = digest_of(&table);
	table_deinit(&table);
	arena_deinit(&arena);
	return digest;
}

static uint64_t read_kallsyms(struct sl_recording *handle)
{
	kernel_variable_list variables = { 0 };
	struct name_table table = { 0 };
	struct arena arena = { 0 };
	struct names names = { 0 };
	uint64_t digest = 0, slide;

	if (handle && accepted(listing_load_kallsyms(handle->store, &table, &arena, &slide))) {
		digest = hash_pair(digest_of(&table), slide);
		require_ok(listing_load_kernel_variables(handle->store, &variables, &names));
	}
	vec_for_each(variable, &variables) {
		REQUIRE(variable->start <= variable->end);
		digest += hash_pair(variable->start,
				    hash_bytes(variable->name, strlen(variable->name)));
	}
	vec_deinit(&variables);
	table_deinit(&table);
	arena_deinit(&arena);
	names_deinit(&names);
	return digest;
}

static void check_listing(const char *name, struct reader input,
			  uint64_t (*read_names)(struct sl_recording *handle))
{
	struct sl_recording *handle;
	byte_list saved;
	uint64_t digest;

	/* It is one file, not a bundle. */
	if (input.left && memmem(input.at, input.left, "==> ", 4))
		return;
	handle = open_bundle(name, input);
	digest = read_names(handle);
	question(handle);
	if (!digest)
		return;
	saved = resave(input);
	handle = open_bundle(name, reader_of(saved.items, saved.count));
	REQUIRE_EQUAL(read_names(handle), digest);
	sl_recording_close(handle);
	vec_deinit(&saved);
}

void fuzz_perf_map(struct reader input)
{
	check_listing("perf-1000.map", input, read_perf_map);
}

void fuzz_kallsyms(struct reader input)
{
	check_listing("kallsyms", input, read_kallsyms);
}

static uint64_t read_console_log(const uint8_t *bytes, size_t size_bytes)
{
	struct console_log log = { 0 };
	uint64_t digest =
		accepted(console_log_parse("log", (struct mapped_file){ bytes, size_bytes }, &log));

	vec_for_each(clue, &log.clues) {
		digest = hash_pair(digest + clue->kind + clue->boot,
				   hash_pair(clue->value, clue->address));
		digest += hash_bytes(clue->name.start, clue->name.length) ^
			  hash_bytes(clue->module.start, clue->module.length);
	}
	console_log_deinit(&log);
	return digest;
}

void fuzz_console_log(struct reader input)
{
	uint64_t digest = read_console_log(input.at, input.left);
	byte_list saved;

	if (!digest)
		return;
	saved = resave(input);
	REQUIRE_EQUAL(read_console_log(saved.items, saved.count), digest);
	vec_deinit(&saved);
}

/* Identity in the code store, and the table of names against a plain search. */
#include "check.h"
#include "code/code.h"
#include "symbols/table.h"

static struct code *get(struct code_store *store, struct map_event map, int32_t pid)
{
	struct code *code;
	uint64_t offset;

	CHECK_OK(code_store_get(store, &map, pid, &offset, &code));
	return code;
}

TEST(a_file_is_one_code_wherever_it_is_mapped)
{
	struct map_event map = { .kind = MAP_KIND_FILE, .name = "/lib/a.so", .start = 0x1000 };
	struct recording recording = { 0 };
	struct code_store *store;
	struct code *first;

	CHECK_OK(code_store_create(&recording, &(struct code_options){ 0 }, &store));
	first = get(store, map, 1);
	map.start = map.offset = 0x8000;
	CHECK(get(store, map, 2) == first);
	map.build_id = (struct build_id){ .size_bytes = 16, .bytes = { 7 } };
	CHECK_EQUAL(code_index(get(store, map, 2)), 1);
	map.build_id.size_bytes = 20;
	CHECK_EQUAL(code_index(get(store, map, 2)), 1);
	code_store_destroy(store);
}

TEST(captured_code_is_known_by_process_address_and_bytes)
{
	static const uint8_t bytes[] = "AAAAAAAABBBB";
	struct map_event map = { .kind = MAP_KIND_BYTES, .size_bytes = 4, .bytes = bytes };
	struct recording recording = { 0 };
	struct code_store *store;

	CHECK_OK(code_store_create(&recording, &(struct code_options){ 0 }, &store));
	CHECK_TEXT(code_name(get(store, map, 1)), "[jit]");
	map.bytes = bytes + 4;
	CHECK_EQUAL(code_index(get(store, map, 1)), 0);
	CHECK_EQUAL(code_index(get(store, map, 2)), 1);
	map.bytes = bytes + 8;
	CHECK_EQUAL(code_index(get(store, map, 1)), 2);
	map.start = 4;
	CHECK_EQUAL(code_index(get(store, map, 1)), 3);
	code_store_destroy(store);
}

#define PLACES 64

/* The latest start that still covers the place, or NULL. */
static const char *search(const char *names, const uint64_t *sizes, uint64_t place)
{
	for (uint64_t start = MIN(place + 1, PLACES); start--;)
		if (start + sizes[start] > place)
			return names + start;
	return NULL;
}

TEST(overlapping_names_equal_a_plain_search)
{
	static const char names[PLACES];
	uint64_t seed = 1;

	for (unsigned round = 0; round < 400; round++) {
		uint64_t base = check_random(&seed) >> 1, step = 1 + check_random(&seed) % 100000;
		uint64_t sizes[PLACES];
		struct name_table table = { 0 };

		for (uint64_t i = 0; i < PLACES; i++) {
			uint64_t at = i * 37 % PLACES;

			sizes[at] = check_random(&seed) % 3 ? 0 : check_random(&seed) % 12;
			CHECK(table_add(&table, base + at * step, sizes[at] * step, names + at,
					NAME_SIZED));
		}
		CHECK(table_finish(&table));
		for (uint64_t at = 0; at < PLACES + 12; at++) {
			struct table_answer answer = table_find(&table, base + at * step);

			CHECK(answer.start <= base + at * step && base + at * step < answer.end);
			for (uint64_t i = at; i < PLACES + 12 && base + i * step < answer.end; i++)
				CHECK(answer.name == search(names, sizes, i));
		}
		table_deinit(&table);
	}
}

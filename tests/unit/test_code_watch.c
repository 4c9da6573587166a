/* This process plays the JIT. What the watch writes is read back as a perf.data. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "formats/input.h"
#include "record/hardware/code_watch.h"

#define CACHE_BYTES ((size_t)64 << 20)
#define MAPPED_NS 1000

static void open_writer(struct perf_writer *writer, const char *path)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = WRITER_ATTR_BYTES,
					.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
						       PERF_SAMPLE_IDENTIFIER,
					.sample_id_all = 1 };
	static const uint64_t id = 1;
	struct writer_event event = { .name = "dummy", .ids = &id, .id_count = 1 };

	memcpy(event.attr, &attr, MIN(sizeof(attr), WRITER_ATTR_BYTES));
	CHECK_OK(perf_writer_open(writer, path, &event, 1));
}

static void look(struct code_watch *watch, struct perf_writer *writer)
{
	struct sl_error *error =
		code_watch_look(watch, (struct record_origin){ .event_id = 1 }, writer);

	if (error && sl_error_kind(error) == SL_ERROR_SYSTEM)
		check_skip("perf_event_open is not permitted");
	CHECK_OK(error);
}

static void check_poke(const struct event *event, const uint32_t *at, const uint32_t *words,
		       size_t count)
{
	CHECK_EQUAL(event->map.kind, MAP_KIND_BYTES);
	CHECK_EQUAL(event->pid, getpid());
	CHECK_EQUAL(event->map.start, (uintptr_t)at);
	CHECK_EQUAL(event->map.size_bytes, 4 * count);
	CHECK(!memcmp(event->map.bytes, words, 4 * count));
}

TEST(new_code_is_dated_back_and_replaced_code_is_unknown_meanwhile)
{
	uint32_t *cache = mmap(NULL, CACHE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char folder[] = "/tmp/sightline-watch-XXXXXX", path[64];
	struct recording recording = { 0 };
	struct perf_writer writer = { 0 };
	struct code_watch watch = { 0 };
	const struct event *events;
	uint32_t *code;

	CHECK(cache != MAP_FAILED && mkdtemp(folder));
	code = cache + CACHE_BYTES / 8;
	(void)snprintf(path, sizeof(path), "%s/perf.data", folder);
	open_writer(&writer, path);
	code_watch_note_mapping(&watch, getpid(),
				&(struct writer_mapping){ .prot = PROT_EXEC, .path = "//anon" },
				MAPPED_NS);
	memcpy(code, (uint32_t[]){ 1, 2, 3 }, 12);
	look(&watch, &writer);
	look(&watch, &writer);
	memcpy(code, (uint32_t[]){ 1, 7, 3, 4 }, 16);
	look(&watch, &writer);
	CHECK_OK(perf_writer_finish(&writer));

	CHECK_OK(input_open(path, &(struct input_options){ 0 }, &recording));
	events = recording.events.items;
	CHECK_EQUAL(recording.events.count, 3);
	check_poke(&events[0], code, (uint32_t[]){ 1, 2, 3 }, 3);
	check_poke(&events[1], code + 1, (uint32_t[]){ 0, 3, 4 }, 3);
	check_poke(&events[2], code + 1, (uint32_t[]){ 7 }, 1);
	CHECK_EQUAL(events[0].time_ns, MAPPED_NS);
	CHECK(events[1].time_ns > MAPPED_NS && events[2].time_ns > events[1].time_ns);

	recording_deinit(&recording);
	perf_writer_deinit(&writer);
	code_watch_deinit(&watch);
	munmap(cache, CACHE_BYTES);
	CHECK(!unlink(path) && !rmdir(folder));
}

TEST(a_process_with_a_jitdump_is_left_alone)
{
	struct writer_mapping cache = { .prot = PROT_EXEC, .path = "//anon" };
	struct writer_mapping dump = { .prot = PROT_EXEC, .path = "/tmp/jit-1.dump" };
	struct code_watch watch = { 0 };

	code_watch_note_mapping(&watch, getpid(), &cache, 0);
	code_watch_note_mapping(&watch, getpid(), &dump, 0);
	code_watch_note_mapping(&watch, getpid(), &cache, 0);
	look(&watch, NULL);
	CHECK(!watch.clock.control);
	code_watch_deinit(&watch);
}

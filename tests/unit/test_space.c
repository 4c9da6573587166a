#include "check.h"
#include "space/internal.h"

#define PAGE 0x1000ULL

struct world {
	struct recording recording;
	struct code_store *store;
	struct space *space;
};

static void add(struct world *world, struct event event)
{
	CHECK(vec_push(&world->recording.events, event));
}

static void add_map(struct world *world, int32_t pid, enum map_kind kind, const char *name,
		    uint64_t first_page, uint64_t pages, bool executable)
{
	static uint8_t bytes[16 * PAGE];

	/* Every file stands at bias 0, so that all its mappings are one thing. */
	add(world, (struct event){ .kind = EVENT_MAP,
				   .pid = pid,
				   .tid = pid,
				   .map = { .kind = kind,
					    .executable = executable,
					    .start = first_page * PAGE,
					    .size_bytes = pages * PAGE,
					    .offset = kind == MAP_KIND_FILE ? first_page * PAGE : 0,
					    .name = name,
					    .path = name,
					    .bytes = bytes } });
}

static void add_fork(struct world *world, int32_t pid, int32_t tid, int32_t parent)
{
	add(world,
	    (struct event){
		    .kind = EVENT_FORK, .pid = pid, .tid = tid, .parent = { parent, parent } });
}

static void add_name(struct world *world, enum event_kind kind, int32_t pid, const char *comm)
{
	add(world, (struct event){ .kind = kind, .pid = pid, .tid = pid, .comm = comm });
}

static void open_world(struct world *world)
{
	CHECK_OK(code_store_create(&world->recording, &(struct code_options){ 0 }, &world->store));
	CHECK_OK(space_create(&world->recording, world->store, &world->space));
}

static void close_world(struct world *world)
{
	space_destroy(world->space);
	code_store_destroy(world->store);
	recording_deinit(&world->recording);
}

static const struct thread *who(const struct world *world, int32_t tid, uint32_t first,
				uint32_t end)
{
	return space_thread(world->space,
			    &(struct fragment){ .first_event = first, .end_event = end }, tid);
}

/* The name of what @tid saw in @page while the events from @first to before @end happened. */
static const char *what(const struct world *world, int32_t tid, uint32_t first, uint32_t end,
			uint64_t page, struct placement *ret)
{
	struct view view = space_view(world->space, who(world, tid, first, end)->history,
				      (struct epochs){ first, end });
	enum gap_reason reason = space_find(world->space, &view, page * PAGE + 8, ret);

	if (reason)
		return reason == GAP_AMBIGUOUS ? "ambiguous" : "unmapped";
	return code_name(ret->code);
}

TEST(threads_follow_forks_names_and_reuse)
{
	struct world world = { 0 };

	add_name(&world, EVENT_EXEC, 10, "shell");
	add_fork(&world, 10, 11, 10);
	add_name(&world, EVENT_COMM, 10, "busy");
	add_name(&world, EVENT_COMM, 10, "shell");
	add(&world, (struct event){ .kind = EVENT_EXIT, .pid = 10, .tid = 11 });
	add_fork(&world, 11, 11, 10);
	open_world(&world);
	CHECK_EQUAL(who(&world, 99, 0, 6)->index, 0);
	CHECK_TEXT(who(&world, 10, 3, 3)->comm, "busy");
	CHECK(who(&world, 10, 1, 1) == who(&world, 10, 4, 4));
	CHECK_TEXT(who(&world, 11, 2, 2)->comm, "shell");
	CHECK_EQUAL(who(&world, 11, 2, 5)->history, who(&world, 10, 2, 5)->history);
	CHECK_EQUAL(who(&world, 11, 5, 6)->pid, 11);
	CHECK_EQUAL(who(&world, 11, 2, 6)->index, 0);
	close_world(&world);
}

TEST(kernel_code_is_seen_from_every_thread)
{
	struct world world = { 0 };
	struct placement place;

	add_map(&world, ID_UNKNOWN, MAP_KIND_KSYMBOL, "bpf_a", 100, 1, true);
	add(&world, (struct event){ .kind = EVENT_UNMAP,
				    .pid = ID_UNKNOWN,
				    .map = { .start = 100 * PAGE, .size_bytes = PAGE } });
	add_map(&world, ID_UNKNOWN, MAP_KIND_KSYMBOL, "bpf_b", 100, 1, true);
	open_world(&world);
	CHECK_TEXT(what(&world, 5, 0, 2, 100, &place), "bpf_a");
	CHECK_TEXT(what(&world, 5, 2, 2, 100, &place), "unmapped");
	CHECK_TEXT(what(&world, 5, 2, 3, 100, &place), "bpf_b");
	CHECK_TEXT(what(&world, 5, 1, 3, 100, &place), "ambiguous");
	close_world(&world);
}

TEST(the_first_of_overlapping_dumps_counts)
{
	struct world world = { 0 };
	struct placement place;

	add_map(&world, 1, MAP_KIND_DUMP, "/first", 2, 2, true);
	add_map(&world, 1, MAP_KIND_DUMP, "/second", 3, 2, true);
	open_world(&world);
	CHECK_TEXT(what(&world, 1, 0, 2, 3, &place), "/first");
	CHECK_TEXT(what(&world, 1, 0, 2, 4, &place), "/second");
	CHECK_EQUAL(place.start, 4 * PAGE);
	close_world(&world);
}

/* Pid 20 is forked from pid 10 and runs another program, @lives times. Asks about all at once. */
static struct finding find_in_lives(uint32_t lives, bool parent_changes)
{
	struct world world = { 0 };
	struct finding found;
	struct view view;

	add_map(&world, 10, MAP_KIND_FILE, "/shell", 1, 1, true);
	for (uint32_t life = 0; life < lives; life++) {
		if (parent_changes)
			add_map(&world, 10, MAP_KIND_FILE, "/shell", 1, 1, true);
		add_fork(&world, 20, 20, 10);
		add_name(&world, EVENT_EXEC, 20, "child");
		add_map(&world, 20, MAP_KIND_FILE, "/child", 2 + life, 1, true);
	}
	open_world(&world);
	view = space_view(world.space, who(&world, 20, 0, UINT32_MAX)->history,
			  (struct epochs){ 0, UINT32_MAX });
	space_consult(world.space, &view, PAGE, &found);
	if (!found.conflict)
		CHECK_TEXT(code_name(found.code->code), "/shell");
	close_world(&world);
	return found;
}

TEST(a_search_costs_no_more_for_a_pid_that_is_used_more_often)
{
	CHECK_EQUAL(find_in_lives(400, false).life_count, 1);
	CHECK_EQUAL(find_in_lives(4000, false).life_count, 1);
	CHECK_EQUAL(find_in_lives(256, true).life_count, 256);
	CHECK_EQUAL(find_in_lives(4000, true).life_count, 0);
	CHECK(find_in_lives(4000, true).conflict);
}

/* A model that keeps every page of every process after every event. */
#define EVENTS 24
#define PAGES 12
#define PIDS 3

static const char *const names[] = { "/a", "/b", "/jitted-1-1.so", "/jitted-1-2.so", "//anon" };
enum {
	FIRST_WRITE = 2,
	ANONYMOUS = 4,
	NOTHING
};

struct model {
	uint8_t pages[EVENTS + 1][PIDS][PAGES];
};

static void random_event(struct world *world, uint8_t pages[PIDS][PAGES], uint64_t *seed)
{
	int32_t pid = (int32_t)(check_random(seed) % PIDS);
	uint64_t choice = check_random(seed) % 16, thing = choice % (NOTHING + 1);
	uint64_t first = check_random(seed) % PAGES;
	uint64_t count = 1 + check_random(seed) % (PAGES - first);

	if (choice == 15) {
		add_name(world, EVENT_EXEC, pid, "new");
		memset(pages[pid], NOTHING, PAGES);
	} else if (choice >= 13) {
		add_fork(world, pid, pid, (pid + 1) % PIDS);
		memcpy(pages[pid], pages[(pid + 1) % PIDS], PAGES);
	} else {
		add_map(world, pid, thing == ANONYMOUS ? MAP_KIND_ANONYMOUS : MAP_KIND_FILE,
			names[thing % NOTHING], first, count, thing != NOTHING);
		for (uint8_t *page = &pages[pid][first]; count--; page++) {
			if (thing < ANONYMOUS || *page < FIRST_WRITE || *page >= ANONYMOUS)
				*page = (uint8_t)thing;
		}
	}
}

static const char *expected(const struct model *model, int32_t pid, uint32_t first, uint32_t end,
			    uint64_t page)
{
	unsigned seen = 0;

	for (uint32_t done = first; done <= end && page < PAGES; done++)
		seen |= (1U << model->pages[done][pid][page]) & ~(1U << NOTHING);
	if (seen & (3U << FIRST_WRITE))
		seen &= ~(1U << ANONYMOUS);
	if (!seen)
		return "unmapped";
	return seen & (seen - 1) ? "ambiguous" : names[__builtin_ctz(seen)];
}

static void check_against_model(const struct world *world, const struct model *model,
				uint64_t *seed)
{
	int32_t pid = (int32_t)(check_random(seed) % PIDS);
	uint32_t first = (uint32_t)(check_random(seed) % (EVENTS + 1));
	uint32_t end = first + (uint32_t)(check_random(seed) % 5);
	uint64_t page = check_random(seed) % PAGES;
	struct placement place;
	const char *name;

	end = MIN(end, EVENTS);
	name = expected(model, pid, first, end, page);
	CHECK_TEXT(what(world, pid, first, end, page, &place), name);
	if (!place.code)
		return;
	CHECK(place.start <= page * PAGE && page * PAGE < place.end);
	for (page = place.start / PAGE; page < place.end / PAGE; page++)
		CHECK_TEXT(expected(model, pid, first, end, page), name);
	if (name == names[ANONYMOUS])
		return;
	CHECK(expected(model, pid, first, end, place.start / PAGE - 1) != name);
	CHECK(expected(model, pid, first, end, place.end / PAGE) != name);
}

TEST(random_histories_agree_with_a_table_of_pages)
{
	uint64_t seed = 1;

	for (int round = 0; round < 500; round++) {
		struct world world = { 0 };
		struct model model;

		memset(model.pages[0], NOTHING, sizeof(model.pages[0]));
		for (int i = 1; i <= EVENTS; i++) {
			memcpy(model.pages[i], model.pages[i - 1], sizeof(model.pages[i]));
			random_event(&world, model.pages[i], &seed);
		}
		open_world(&world);
		for (int i = 0; i < 200; i++)
			check_against_model(&world, &model, &seed);
		close_world(&world);
	}
}

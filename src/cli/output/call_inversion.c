/* Only the branches that are shown are ever made, as the whole may be far larger than the graph. */
#include "output/call_inversion.h"

/* A frame of the graph on its way up through its callers. */
struct climber {
	/* NULL once it is past the outermost. */
	const struct sl_frame *at;
	struct sl_costs costs;
};

/* Climbers that have come the same way. */
struct party {
	struct inverted_frame frame;
	size_t first, count;
};

struct inversion {
	const struct sl_stacks *stacks;
	double least;
	struct climber *climbers;
	/* Those that are still to be written, the next last. */
	struct party *waiting;
	size_t waiting_count, waiting_capacity, frame_capacity;
	struct inverted_tree tree;
};

static uint64_t place_of(const struct climber *climber)
{
	return climber->at ? climber->at->function->index : UINT64_MAX;
}

static int compare_climbers(const void *left, const void *right)
{
	uint64_t a = place_of(left), b = place_of(right);

	return (a > b) - (a < b);
}

/* The smallest first. */
static int compare_parties(const void *left, const void *right)
{
	const struct party *a = left, *b = right;
	const struct sl_costs *of_a = &a->frame.costs, *of_b = &b->frame.costs;

	if (of_a->total_cycles != of_b->total_cycles)
		return of_a->total_cycles < of_b->total_cycles ? -1 : 1;
	if (of_a->total_instructions != of_b->total_instructions)
		return of_a->total_instructions < of_b->total_instructions ? -1 : 1;
	return (a->first < b->first) - (a->first > b->first);
}

static void add_costs(struct sl_costs *sum, const struct sl_costs *costs)
{
	sum->calls += costs->calls;
	sum->instructions += costs->instructions;
	sum->cycles += costs->cycles;
	sum->total_instructions += costs->total_instructions;
	sum->total_cycles += costs->total_cycles;
}

static void *with_room(void *items, size_t count, size_t *capacity, size_t item_bytes)
{
	if (count < *capacity)
		return items;
	*capacity = 2 * count + 64;
	return resize(items, *capacity, item_bytes);
}

/* Parts the climbers of @party by the function that each is at, and moves them on. */
static void split(struct inversion *inversion, struct party party, uint32_t depth)
{
	struct climber *climbers = inversion->climbers;
	size_t end = party.first + party.count, before = inversion->waiting_count;

	qsort(climbers + party.first, party.count, sizeof(*climbers), compare_climbers);
	for (size_t at = party.first; at < end && climbers[at].at;) {
		struct party part = { { climbers[at].at->function, .depth = depth }, .first = at };
		const struct sl_costs *costs = &part.frame.costs;

		for (; at < end && place_of(&climbers[at]) == part.frame.function->index; at++) {
			add_costs(&part.frame.costs, &climbers[at].costs);
			climbers[at].at = climbers[at].at->caller;
			part.count++;
		}
		if ((double)(inversion->stacks->ledger->cycles ?
				     costs->total_cycles :
				     costs->total_instructions) < inversion->least) {
			inversion->tree.pruned_count++;
			continue;
		}
		inversion->waiting = with_room(inversion->waiting, inversion->waiting_count,
					       &inversion->waiting_capacity, sizeof(part));
		inversion->waiting[inversion->waiting_count++] = part;
	}
	if (inversion->waiting_count > before)
		qsort(inversion->waiting + before, inversion->waiting_count - before, sizeof(party),
		      compare_parties);
}

static bool is_recursive(const struct sl_frame *frame)
{
	for (const struct sl_frame *caller = frame->caller; caller; caller = caller->caller) {
		if (caller->function == frame->function)
			return true;
	}
	return false;
}

static struct climber climber_of(const struct sl_frame *frame, bool inclusive)
{
	struct climber climber = { frame, *frame->costs };

	if (!inclusive) {
		climber.costs.total_instructions = climber.costs.instructions;
		climber.costs.total_cycles = climber.costs.cycles;
	} else if (is_recursive(frame)) {
		climber.costs.total_instructions = climber.costs.total_cycles = 0;
	}
	return climber;
}

struct inverted_tree invert_stacks(const struct sl_stacks *stacks, bool inclusive, double least)
{
	struct inversion inversion = {
		stacks, least, .climbers = resize(NULL, stacks->frame_count, sizeof(struct climber))
	};
	struct inverted_tree *tree = &inversion.tree;
	struct party all = { 0 };

	for (size_t i = 0; i < stacks->frame_count; i++) {
		if (stacks->frames[i]->function->chosen)
			inversion.climbers[all.count++] = climber_of(stacks->frames[i], inclusive);
	}
	split(&inversion, all, 0);
	while (inversion.waiting_count) {
		struct party party = inversion.waiting[--inversion.waiting_count];

		tree->frames = with_room(tree->frames, tree->count, &inversion.frame_capacity,
					 sizeof(*tree->frames));
		tree->frames[tree->count++] = party.frame;
		split(&inversion, party, party.frame.depth + 1);
	}
	free(inversion.climbers);
	free(inversion.waiting);
	return *tree;
}

#include "analysis/data/hot_lines.h"

#include "api/results.h"

#define HOTTEST_PER_HOT 100
/* How many members are tried for a hole, which bounds the time. */
#define MAX_TRIED_UNITS 64

/* A member with accesses of its own, rather than only those of members within it. */
struct spot {
	const struct sl_data_member *member;
	struct sl_data_counts counts;
	/* An index into the units; and where it lies in the order at hand. */
	size_t unit;
	uint64_t offset_bytes;
	bool is_hot;
};

/* In the order in which they are laid out. */
enum rank {
	RANK_LEADING,
	RANK_HOT,
	RANK_COLD,
	RANK_TRAILING,
};

/* What moves as one: a member of the type itself, or bit-fields that share their bytes. */
struct unit {
	/* Indexes into the layout's members. */
	size_t first, end;
	uint64_t offset_bytes, size_bytes, alignment_bytes, samples, new_offset_bytes;
	enum rank rank;
	bool is_hot;
};

struct plan {
	struct sl_data_layout *layout;
	uint64_t line_bytes;
	struct arena *arena;
	VEC(struct spot) spots;
	VEC(struct unit) units;
	VEC(struct unit *) order;
	VEC(struct sl_data_line) lines;
	/* Beside the lines. */
	VEC(struct sl_data_counts) line_counts;
};

static uint64_t aligned(uint64_t offset_bytes, uint64_t alignment_bytes)
{
	return (offset_bytes + alignment_bytes - 1) & -alignment_bytes;
}

static bool add_to_units(struct plan *plan, size_t index, const struct layout_member *member)
{
	struct unit *last = plan->units.count ? vec_last(&plan->units) : NULL;
	uint64_t end = member->offset_bytes + member->size_bytes;

	if (last &&
	    (member->depth || member->offset_bytes < last->offset_bytes + last->size_bytes)) {
		last->end = index + 1;
		last->size_bytes = MAX(last->size_bytes, end - MIN(end, last->offset_bytes));
		return true;
	}
	/* A packed type has less than its members ask for. */
	uint64_t alignment_bytes = member->bit_count ? 1 : MAX(member->alignment_bytes, 1);

	while (member->offset_bytes % alignment_bytes || plan->layout->size_bytes % alignment_bytes)
		alignment_bytes /= 2;
	return vec_push(&plan->units, (struct unit){ .first = index,
						     .end = index + 1,
						     .offset_bytes = member->offset_bytes,
						     .size_bytes = member->size_bytes,
						     .alignment_bytes = alignment_bytes,
						     .rank = member->must_lead	? RANK_LEADING :
							     member->must_trail ? RANK_TRAILING :
										  RANK_COLD });
}

static struct sl_data_counts own_counts(const struct sl_data_layout *layout, size_t index)
{
	const struct sl_data_member *member = layout->members[index];
	struct sl_data_counts own = { .samples = member->counts->samples,
				      .reads = member->counts->reads,
				      .writes = member->counts->writes };

	while (++index < layout->member_count && layout->members[index]->depth > member->depth) {
		const struct sl_data_counts *inner = layout->members[index]->counts;

		if (layout->members[index]->depth != member->depth + 1)
			continue;
		own.samples -= inner->samples;
		own.reads -= inner->reads;
		own.writes -= inner->writes;
	}
	return own;
}

static bool find_spots(struct plan *plan, const struct type_layout *type)
{
	const struct sl_data_layout *layout = plan->layout;
	const struct layout_member *next = type->members;
	uint64_t hottest = 0;

	for (size_t i = 0; i < layout->member_count; i++) {
		struct spot spot = { layout->members[i], own_counts(layout, i),
				     .offset_bytes = layout->members[i]->offset_bytes };

		if (!spot.member->name)
			continue;
		if (!add_to_units(plan, i, next++))
			return false;
		spot.unit = plan->units.count - 1;
		if (spot.counts.samples && !vec_push(&plan->spots, spot))
			return false;
		hottest = MAX(hottest, spot.counts.samples);
	}
	vec_for_each(spot, &plan->spots) {
		struct unit *unit = &plan->units.items[spot->unit];

		/* Which part of a large array is used is not known. */
		spot->is_hot = spot->counts.samples >= (hottest - 1) / HOTTEST_PER_HOT + 1 &&
			       spot->member->size_bytes &&
			       spot->member->size_bytes <= plan->line_bytes;
		unit->samples += spot->counts.samples;
		unit->is_hot |= spot->is_hot;
		if (spot->is_hot && unit->rank == RANK_COLD)
			unit->rank = RANK_HOT;
	}
	return true;
}

static int compare_spots(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;

	return COMPARE(a->offset_bytes, b->offset_bytes);
}

/* An index into the lines, of which it is the last or the one before; SIZE_MAX without memory. */
static size_t line_at(struct plan *plan, uint64_t offset_bytes)
{
	uint64_t index = offset_bytes / plan->line_bytes;

	for (size_t i = plan->lines.count; i-- && plan->lines.items[i].index >= index;)
		if (plan->lines.items[i].index == index)
			return i;
	return vec_push(&plan->lines, (struct sl_data_line){ .index = index }) &&
			       vec_extend(&plan->line_counts, plan->lines.count) ?
		       plan->lines.count - 1 :
		       SIZE_MAX;
}

/* Replaces the lines with those of the spots where they now lie. */
static bool sum_lines(struct plan *plan, uint64_t *hot_lines_ret)
{
	uint64_t counted_until = 0;

	plan->lines.count = plan->line_counts.count = 0;
	vec_sort(&plan->spots, compare_spots);
	vec_for_each(spot, &plan->spots) {
		uint64_t end = spot->offset_bytes + spot->member->size_bytes;
		size_t line = line_at(plan, spot->offset_bytes);

		if (line == SIZE_MAX)
			return false;
		counts_add(&plan->line_counts.items[line], &spot->counts);
		for (uint64_t at = MAX(counted_until, spot->offset_bytes); spot->is_hot && at < end;
		     at = counted_until) {
			if ((line = line_at(plan, at)) == SIZE_MAX)
				return false;
			counted_until = MIN(end, aligned(at + 1, plan->line_bytes));
			plan->lines.items[line].hot_bytes += counted_until - at;
		}
	}
	*hot_lines_ret = 0;
	vec_for_each(line, &plan->lines)
		*hot_lines_ret += line->hot_bytes > 0;
	return true;
}

static bool publish_lines(struct plan *plan)
{
	size_t count = plan->lines.count;
	struct sl_data_line *lines = arena_alloc(plan->arena, (count + 1) * sizeof(*lines));

	for (size_t i = 0; lines && i < count; i++) {
		lines[i] = plan->lines.items[i];
		lines[i].counts = arena_copy(plan->arena, &plan->line_counts.items[i],
					     sizeof(struct sl_data_counts));
		if (!lines[i].counts)
			return false;
		plan->layout->hot_bytes += lines[i].hot_bytes;
	}
	plan->layout->lines = lines ? result_list(plan->arena, lines, count, sizeof(*lines)) : NULL;
	plan->layout->line_count = count;
	return plan->layout->lines;
}

/* Falling alignments leave no holes. A hot struct that is larger than a line would part the rest.
 */
static int compare_units(const void *left, const void *right, void *line_bytes)
{
	const struct unit *a = *(struct unit *const *)left, *b = *(struct unit *const *)right;
	uint64_t large_bytes = *(const uint64_t *)line_bytes;

	if (a->rank != b->rank)
		return COMPARE(a->rank, b->rank);
	if (a->rank == RANK_HOT && (a->size_bytes > large_bytes) != (b->size_bytes > large_bytes))
		return COMPARE(a->size_bytes, b->size_bytes);
	if (a->rank != RANK_LEADING && a->alignment_bytes != b->alignment_bytes)
		return COMPARE(b->alignment_bytes, a->alignment_bytes);
	return a->rank == RANK_HOT && a->samples != b->samples ? COMPARE(b->samples, a->samples) :
								 COMPARE(a->first, b->first);
}

/* If the unit at @index would leave a hole at @end, brings forward a cold one that fits there. */
static void fill_hole(struct plan *plan, size_t index, uint64_t end)
{
	struct unit **order = plan->order.items;
	uint64_t hole_end = aligned(end, order[index]->alignment_bytes);

	for (size_t i = plan->order.count;
	     end < hole_end && --i > index && plan->order.count - i <= MAX_TRIED_UNITS;) {
		struct unit *unit = order[i];

		if (unit->rank == RANK_COLD &&
		    aligned(end, unit->alignment_bytes) + unit->size_bytes <= hole_end) {
			memmove(order + index + 1, order + index,
				(i - index) * sizeof(struct unit *));
			order[index] = unit;
			return;
		}
	}
}

/* Gives the units and the spots their new offsets. */
static bool lay_out(struct plan *plan, uint64_t *size_ret)
{
	uint64_t end = 0, alignment_bytes = 1;

	vec_for_each(unit, &plan->units)
		if (!vec_push(&plan->order, unit))
			return false;
	qsort_r(plan->order.items, plan->order.count, sizeof(struct unit *), compare_units,
		&plan->line_bytes);
	for (size_t i = 0; i < plan->order.count; i++) {
		struct unit *unit;

		if (plan->order.items[i]->rank != RANK_LEADING)
			fill_hole(plan, i, end);
		unit = plan->order.items[i];
		unit->new_offset_bytes = aligned(end, unit->alignment_bytes);
		end = unit->new_offset_bytes + unit->size_bytes;
		alignment_bytes = MAX(alignment_bytes, unit->alignment_bytes);
	}
	vec_for_each(spot, &plan->spots)
		spot->offset_bytes += plan->units.items[spot->unit].new_offset_bytes -
				      plan->units.items[spot->unit].offset_bytes;
	*size_ret = aligned(end, alignment_bytes);
	return true;
}

static bool publish_order(struct plan *plan)
{
	struct sl_data_layout *layout = plan->layout;
	struct sl_data_move *moves =
		arena_alloc(plan->arena, layout->member_count * sizeof(*moves));

	for (size_t at = 0; moves && at < plan->order.count; at++) {
		const struct unit *unit = plan->order.items[at];

		for (size_t i = unit->first; i < unit->end; i++) {
			const struct sl_data_member *member = layout->members[i];

			if (member->name && !member->depth)
				moves[layout->order_count++] =
					(struct sl_data_move){ member,
							       member->offset_bytes -
								       unit->offset_bytes +
								       unit->new_offset_bytes,
							       unit->is_hot };
		}
	}
	layout->order =
		moves ? result_list(plan->arena, moves, layout->order_count, sizeof(*moves)) : NULL;
	return layout->order;
}

/* To pack members that CPUs fight over would make that worse. */
static bool suggest_order(struct plan *plan)
{
	struct sl_data_layout *layout = plan->layout;
	uint64_t hot_lines, size_bytes;

	if (layout->hot_lines < 2 || layout->counts->shared_writes)
		return true;
	if (!lay_out(plan, &size_bytes) || !sum_lines(plan, &hot_lines))
		return false;
	if (hot_lines >= layout->hot_lines)
		return true;
	layout->ordered_hot_lines = hot_lines;
	layout->ordered_size_bytes = size_bytes;
	return publish_order(plan);
}

bool hot_lines_find(const struct type_layout *type, uint64_t line_bytes, struct arena *arena,
		    struct sl_data_layout *layout)
{
	struct plan plan = { .layout = layout, .line_bytes = line_bytes, .arena = arena };
	bool ok = find_spots(&plan, type) && sum_lines(&plan, &layout->hot_lines) &&
		  publish_lines(&plan) && suggest_order(&plan);

	vec_deinit(&plan.spots);
	vec_deinit(&plan.units);
	vec_deinit(&plan.order);
	vec_deinit(&plan.lines);
	vec_deinit(&plan.line_counts);
	return ok;
}

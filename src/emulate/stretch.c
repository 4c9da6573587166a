#include "emulate/stretch.h"

#include "emulate/plugin/cycles.h"

struct stretch stretch_of(uint64_t address, const uint32_t *words, unsigned count)
{
	struct stretch stretch = { .address = address, .count = count, .words = words };

	for (unsigned i = 0; i < count; i++)
		stretch.cycles += model_cycles(words[i]);
	/* QEMU ends a block at every branch and ISB. */
	isa_decode(ISA_A64, 0, (const uint8_t *)&words[count - 1], sizeof(*words), 0,
		   &stretch.last);
	return stretch;
}

struct stretch stretch_start(const struct stretch *whole, unsigned count)
{
	struct stretch part = *whole;

	while (part.count > count)
		part.cycles -= model_cycles(part.words[--part.count]);
	part.last = (struct insn){ .kind = INSN_PLAIN };
	return part;
}

struct stretch stretch_rest(const struct stretch *whole, unsigned count)
{
	struct stretch part = *whole;

	for (unsigned i = 0; i < count; i++)
		part.cycles -= model_cycles(whole->words[i]);
	part.address += 4ULL * count;
	part.words += count;
	part.count -= count;
	return part;
}

void stretch_apply_filters(struct stretch *stretch, const struct filters *filters, const char *path,
			   uint64_t offset)
{
	bool has_ranges = filters->count && filters->items[0].kind == FILTER_RANGE;

	stretch->range_at = has_ranges ? NOWHERE : 0;
	stretch->start_at = stretch->stop_at = NOWHERE;
	for (unsigned i = 0; i < filters->count; i++) {
		const struct filter *filter = &filters->items[i];
		uint64_t first = filter->path ? offset : stretch->address;
		uint64_t from = MAX(filter->start, first), index = (from - first) / 4;
		uint16_t *at = filter->kind == FILTER_RANGE ? &stretch->range_at :
			       filter->kind == FILTER_START ? &stretch->start_at :
							      &stretch->stop_at;

		if (index < stretch->count && from - filter->start < MAX(filter->size_bytes, 1) &&
		    (!filter->path || (path && !strcmp(filter->path, path))))
			*at = MIN(*at, index);
	}
}

unsigned stretch_first_traced(const struct stretch *stretch, bool is_mid_range, bool *started)
{
	unsigned first = *started ? stretch->range_at : stretch->start_at;

	if (stretch->start_at < stretch->count)
		*started = true;
	if (stretch->stop_at < stretch->count &&
	    (stretch->start_at >= stretch->count || stretch->start_at <= stretch->stop_at))
		*started = false;
	return is_mid_range ? 0 : first;
}

#include "flow/strides.h"

#include "base/pages.h"

#define FIRST_SHIFT (64 - 10)
/* Probes never wrap: these follow the last home slot, and the very last stays empty. */
#define SPARE_SLOTS 32
/* Up to this size the table grows fourfold, as a sparse one is faster and cheap enough. */
#define SMALL_BYTES ((size_t)4 << 20)

static size_t slot_count(const struct strides *strides)
{
	return ((size_t)1 << (64 - strides->shift)) + SPARE_SLOTS;
}

size_t strides_size_bytes(const struct strides *strides)
{
	return slot_count(strides) * sizeof(struct stride);
}

static bool make_table(struct strides *strides, unsigned shift)
{
	*strides = (struct strides){ .shift = shift };
	strides->slots = pages_alloc(strides_size_bytes(strides));
	return strides->slots;
}

bool strides_init(struct strides *strides)
{
	return make_table(strides, FIRST_SHIFT);
}

void strides_deinit(struct strides *strides)
{
	if (strides->slots)
		pages_free(strides->slots, strides_size_bytes(strides));
	strides->slots = NULL;
}

static void insert(struct strides *strides, const struct stride *stride)
{
	struct stride *slot = strides_find(strides, stride->from, stride->atoms);

	/* It is a cache, so an entry may take another's place. */
	if (slot == strides->slots + slot_count(strides) - 1)
		slot--;
	strides->count += !slot->atoms;
	*slot = *stride;
}

static bool grow(struct strides *strides)
{
	struct strides bigger;

	if (!make_table(&bigger,
			strides->shift - (strides_size_bytes(strides) < SMALL_BYTES ? 2 : 1)))
		return false;
	for (size_t i = 0; i < slot_count(strides); i++) {
		if (strides->slots[i].atoms)
			insert(&bigger, &strides->slots[i]);
	}
	strides_deinit(strides);
	*strides = bigger;
	return true;
}

bool strides_put(struct strides *strides, const struct stride *stride)
{
	size_t sparseness = strides_size_bytes(strides) < SMALL_BYTES ? 6 : 3;

	if (strides->count * sparseness >= slot_count(strides) && !grow(strides))
		return false;
	insert(strides, stride);
	return true;
}

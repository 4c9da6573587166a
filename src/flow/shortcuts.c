#include "flow/shortcuts.h"

#define FIRST_SHIFT (64 - 9)
/* Slots after the last home one. An entry is at most this far from its home, less one. */
#define SPARE_SLOTS 64

struct slot {
	uint64_t key;
	uint64_t value;
};

_Static_assert(sizeof(struct slot) == sizeof(struct target_slot) &&
		       sizeof(struct slot) == sizeof(struct stride_slot),
	       "one table serves both kinds of slot");

static size_t slot_count(const struct shortcut_table *table)
{
	return ((size_t)1 << (64 - table->shift)) + SPARE_SLOTS;
}

static bool table_init(struct shortcut_table *table, unsigned shift)
{
	*table = (struct shortcut_table){ .shift = shift };
	table->slots = calloc(slot_count(table), sizeof(struct slot));
	return table->slots;
}

/* These are caches: an entry that finds no room near its home takes the place of another. */
static void table_insert(struct shortcut_table *table, const void *entry)
{
	uint64_t key = load_u64(entry);
	char *slot = (char *)table->slots + shortcut_home(key, table->shift) * sizeof(struct slot);

	for (unsigned i = 2; i < SPARE_SLOTS && load_u64(slot) && load_u64(slot) != key; i++)
		slot += sizeof(struct slot);
	table->count += !load_u64(slot);
	memcpy(slot, entry, sizeof(struct slot));
}

static bool table_grow(struct shortcut_table *table)
{
	const char *slot = table->slots;
	struct shortcut_table bigger;

	if (!table_init(&bigger, table->shift - 1))
		return false;
	for (size_t left = slot_count(table); left; left--, slot += sizeof(struct slot)) {
		if (load_u64(slot))
			table_insert(&bigger, slot);
	}
	free(table->slots);
	*table = bigger;
	return true;
}

static bool table_put(struct shortcut_table *table, const void *entry)
{
	if (table->count * 4 >= slot_count(table) && !table_grow(table))
		return false;
	table_insert(table, entry);
	return true;
}

bool shortcuts_init(struct shortcuts *shortcuts)
{
	return table_init(&shortcuts->targets, FIRST_SHIFT) &&
	       table_init(&shortcuts->strides, FIRST_SHIFT);
}

void shortcuts_deinit(struct shortcuts *shortcuts)
{
	free(shortcuts->targets.slots);
	free(shortcuts->strides.slots);
	*shortcuts = (struct shortcuts){ 0 };
}

size_t shortcuts_size_bytes(const struct shortcuts *shortcuts)
{
	return (slot_count(&shortcuts->targets) + slot_count(&shortcuts->strides)) *
	       sizeof(struct slot);
}

bool shortcuts_put_target(struct shortcuts *shortcuts, struct target_slot target)
{
	/* Address 0 marks an empty slot, so it is never cached. */
	return !target.address || table_put(&shortcuts->targets, &target);
}

bool shortcuts_put_stride(struct shortcuts *shortcuts, struct stride_slot stride)
{
	return table_put(&shortcuts->strides, &stride);
}

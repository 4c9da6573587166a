#include "formats/profile_file.h"

#include <zlib.h>

#include "base/reader.h"

#define VARINT_MAX_BYTES 10
#define IDENTITY_BYTES offsetof(struct profile_entry, values)

static const struct layout {
	unsigned keys, values;
	bool has_text;
	/* A bit for each value that is in cycles. */
	unsigned cycles;
} layouts[ENTRY_TYPES] = {
	[ENTRY_TOTALS] = { .values = 4, .cycles = 0xc },
	[ENTRY_GAP] = { .values = 4, .has_text = true },
	[ENTRY_SYMBOL] = { .keys = 2, .has_text = true },
	[ENTRY_BLOCK] = { .keys = 4, .values = 4, .cycles = 0xc },
	[ENTRY_JUMP] = { .keys = 2, .values = 1 },
};

static unsigned count_values(unsigned type, uint32_t version)
{
	return layouts[type].values - (type == ENTRY_BLOCK && version == 1);
}

static int compare_binaries(const struct profile_binary *a, const struct profile_binary *b)
{
	int order = memcmp(a->build_id.bytes, b->build_id.bytes, sizeof(a->build_id.bytes));

	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	if (order || a->map_offset != b->map_offset)
		return order ? order : COMPARE(a->map_offset, b->map_offset);
	return a->build_id.size_bytes ? 0 : strcmp(a->name, b->name);
}

/* Some recorders pad an id with zeros, in whole words. */
static void drop_padding(struct build_id *id)
{
	id->size_bytes = sizeof(id->bytes);
	while (id->size_bytes && !load_u32(id->bytes + id->size_bytes - 4))
		id->size_bytes -= 4;
}

uint32_t profile_file_add_binary(struct profile_file *profile, struct profile_binary binary)
{
	uint64_t hash = hash_bytes(binary.build_id.bytes, sizeof(binary.build_id.bytes)), other;
	uint32_t index;

	binary.name = names_intern(&profile->names, binary.name, SIZE_MAX);
	if (!binary.name)
		return MAP_NONE;
	drop_padding(&binary.build_id);
	other = hash_pair(binary.map_offset,
			  binary.build_id.size_bytes ? 0 : (uintptr_t)binary.name);
	index = map_find(&profile->binary_index, hash, other, at,
			 !compare_binaries(&profile->binaries.items[at], &binary));
	if (index != MAP_NONE) {
		struct profile_binary *known = &profile->binaries.items[index];

		if (strcmp(binary.name, known->name) < 0)
			known->name = binary.name;
		return index;
	}
	index = (uint32_t)profile->binaries.count;
	return vec_push(&profile->binaries, binary) &&
			       map_put(&profile->binary_index, hash, other, index) ?
		       index :
		       MAP_NONE;
}

bool profile_file_add(struct profile_file *profile, struct profile_entry entry)
{
	uint64_t hash, collisions = 0;
	uint32_t index;

	if (entry.binary == MAP_NONE ||
	    (entry.text && !(entry.text = names_intern(&profile->names, entry.text, SIZE_MAX))))
		return false;
	hash = hash_bytes(&entry, IDENTITY_BYTES);
	index = map_find(&profile->entry_index, hash, collisions, at,
			 !memcmp(&profile->entries.items[at], &entry, IDENTITY_BYTES));
	if (index != MAP_NONE) {
		uint64_t *values = profile->entries.items[index].values;

		for (size_t i = 0; i < ARRAY_SIZE(entry.values); i++)
			values[i] += MIN(entry.values[i], UINT64_MAX - values[i]);
		return true;
	}
	return vec_push(&profile->entries, entry) &&
	       map_put(&profile->entry_index, hash, collisions,
		       (uint32_t)profile->entries.count - 1);
}

static uint64_t read_number(struct reader *reader)
{
	return read_varint(reader, VARINT_MAX_BYTES);
}

/* False when memory runs out. What is not valid leaves @reader overrun. */
static bool read_binary(struct profile_file *profile, struct reader *reader, uint32_t version)
{
	struct profile_binary binary = { .kind = read_number(reader) };
	struct profile_entry last = { 0 };
	const uint8_t *id;
	uint8_t id_bytes;

	binary.map_offset = read_number(reader);
	id_bytes = read_u8(reader);
	id = read_bytes(reader, id_bytes);
	binary.name = read_string(reader);
	reader->overrun |= binary.kind >= PROFILE_KINDS || id_bytes > sizeof(binary.build_id.bytes);
	if (reader->overrun)
		return true;
	memcpy(binary.build_id.bytes, id, id_bytes);
	last.binary = profile_file_add_binary(profile, binary);
	for (uint8_t type; (type = read_u8(reader));) {
		struct profile_entry entry = { .binary = last.binary, .type = type };

		reader->overrun |=
			type >= ENTRY_TYPES || (binary.kind == PROFILE_WHOLE && type > ENTRY_GAP);
		if (reader->overrun)
			return true;
		for (unsigned i = 0; i < layouts[type].keys; i++)
			entry.keys[i] = read_number(reader);
		entry.keys[0] += type == last.type ? last.keys[0] : 0;
		for (unsigned i = 0; i < count_values(type, version); i++)
			entry.values[i] = read_number(reader);
		if (type == ENTRY_BLOCK && version == 1 && !entry.values[2])
			entry.values[3] = entry.values[0];
		entry.text = layouts[type].has_text ? read_string(reader) : NULL;
		if (!profile_file_add(profile, entry))
			return false;
		last = entry;
	}
	return last.binary != MAP_NONE;
}

struct sl_error *profile_file_read(struct profile_file *profile, const char *name,
				   struct mapped_file file)
{
	struct reader reader = reader_of(file.bytes, file.size_bytes);
	const uint8_t *magic = read_bytes(&reader, strlen(PROFILE_MAGIC));
	uint32_t version = read_u32(&reader);

	if (!magic || memcmp(magic, PROFILE_MAGIC, strlen(PROFILE_MAGIC)) != 0)
		return error_create(
			SL_ERROR_INPUT,
			"%s: is not a profile; make one with `sightline export --to profile`",
			name);
	if (!reader.overrun && (!version || version > PROFILE_VERSION))
		return error_create(
			SL_ERROR_UNSUPPORTED,
			"%s: is a profile of version %u, and this sightline reads up to version %u; use a newer one",
			name, version, PROFILE_VERSION);
	reader.overrun |= reader.left < 4 || crc32_z(0, file.bytes, file.size_bytes - 4) !=
						     load_u32(file.bytes + file.size_bytes - 4);
	profile->flags |= read_number(&reader);
	for (uint64_t left = read_number(&reader); left && !reader.overrun; left--)
		if (!read_binary(profile, &reader, version))
			return error_no_memory();
	if (!reader.overrun && reader.left == 4)
		return NULL;
	return error_create(SL_ERROR_INPUT,
			    "%s: the profile is cut short or damaged; copy it again", name);
}

struct writer {
	void (*write)(void *context, const void *bytes, size_t size_bytes);
	void *context;
	uLong crc;
};

static void put(struct writer *writer, const void *bytes, size_t size_bytes)
{
	writer->write(writer->context, bytes, size_bytes);
	writer->crc = crc32_z(writer->crc, bytes, size_bytes);
}

static void put_number(struct writer *writer, uint64_t value)
{
	uint8_t bytes[VARINT_MAX_BYTES];
	size_t count = 0;

	for (; value >= 0x80; value >>= 7)
		bytes[count++] = (uint8_t)value | 0x80;
	bytes[count++] = (uint8_t)value;
	put(writer, bytes, count);
}

static uint32_t version_for(bool has_cycles)
{
	return has_cycles ? PROFILE_VERSION : 1;
}

static void put_entries(struct writer *writer, const struct profile_entry *entries, size_t count,
			bool has_cycles)
{
	for (const struct profile_entry *entry = entries; count--; entry++) {
		const struct layout *layout = &layouts[entry->type];
		uint64_t base =
			entry > entries && entry[-1].type == entry->type ? entry[-1].keys[0] : 0;

		put_number(writer, entry->type);
		for (unsigned i = 0; i < layout->keys; i++)
			put_number(writer, entry->keys[i] - (i ? 0 : base));
		for (unsigned i = 0; i < count_values(entry->type, version_for(has_cycles)); i++)
			put_number(writer,
				   has_cycles || !(layout->cycles >> i & 1) ? entry->values[i] : 0);
		if (layout->has_text)
			put(writer, entry->text, strlen(entry->text) + 1);
	}
	put_number(writer, 0);
}

static int compare_entries(const void *left, const void *right, void *context)
{
	const struct profile_entry *a = left, *b = right;
	const struct profile_binary *binaries = context;

	if (a->binary != b->binary)
		return compare_binaries(&binaries[a->binary], &binaries[b->binary]);
	if (a->type != b->type)
		return COMPARE(a->type, b->type);
	for (size_t i = 0; i < ARRAY_SIZE(a->keys); i++)
		if (a->keys[i] != b->keys[i])
			return COMPARE(a->keys[i], b->keys[i]);
	return a->text ? strcmp(a->text, b->text) : 0;
}

void profile_file_write(struct profile_file *profile,
			void (*write)(void *context, const void *bytes, size_t size_bytes),
			void *context)
{
	struct profile_entry *entries = profile->entries.items;
	size_t count = profile->entries.count, binaries = 0;
	struct writer writer = { write, context, 0 };

	if (count)
		qsort_r(entries, count, sizeof(*entries), compare_entries, profile->binaries.items);
	for (size_t i = 0; i < count; i++)
		binaries += !i || entries[i].binary != entries[i - 1].binary;
	put(&writer, PROFILE_MAGIC, strlen(PROFILE_MAGIC));
	put(&writer, &(uint32_t){ version_for(!(profile->flags & PROFILE_NO_CYCLES)) },
	    sizeof(uint32_t));
	put_number(&writer, profile->flags);
	put_number(&writer, binaries);
	for (size_t start = 0, end = 0; start < count; start = end) {
		const struct profile_binary *binary =
			&profile->binaries.items[entries[start].binary];

		while (end < count && entries[end].binary == entries[start].binary)
			end++;
		put_number(&writer, binary->kind);
		put_number(&writer, binary->map_offset);
		put_number(&writer, binary->build_id.size_bytes);
		put(&writer, binary->build_id.bytes, binary->build_id.size_bytes);
		put(&writer, binary->name, strlen(binary->name) + 1);
		put_entries(&writer, entries + start, end - start,
			    !(profile->flags & PROFILE_NO_CYCLES));
	}
	put(&writer, &(uint32_t){ (uint32_t)writer.crc }, sizeof(uint32_t));
}

void profile_file_deinit(struct profile_file *profile)
{
	vec_deinit(&profile->binaries);
	vec_deinit(&profile->entries);
	map_deinit(&profile->binary_index);
	map_deinit(&profile->entry_index);
	names_deinit(&profile->names);
}

#include "code/jit.h"

#include "base/reader.h"
#include "code/load.h"

#define MAGIC 0x4a695444
#define HEADER_BYTES 40
#define PREFIX_BYTES 16
#define FLAG_COUNTER_TIMESTAMPS 1
/*
 * V8 and LLVM add this to the addresses in their line tables, to suit `perf inject`.
 * A file is taken to do so unless one of its tables starts nearer to its code.
 */
#define LINE_BIAS 0x40

enum {
	RECORD_LOAD,
	RECORD_MOVE,
	RECORD_DEBUG_INFO
};

struct parser {
	struct code_store *store;
	struct jit_file *file;
	/* From a code index to its load. */
	struct map load_of_index;
	/* Line tables, which come before the loads that they describe, by code address. */
	VEC(struct reader) tables;
	struct map table_of_address;
	bool out_of_memory;
};

bool jit_is_dump(const struct map_event *map)
{
	const char *name = map->name ? path_file_name(map->name) : "";
	size_t digits;

	if (strncmp(name, "jit-", 4) != 0)
		return false;
	digits = strspn(name + 4, "0123456789");
	name += 4 + digits;
	return digits && (strcmp(name, ".dump") == 0 || strcmp(name, ".dump" DELETED_SUFFIX) == 0);
}

/* Keeps the first problem. @message is NULL when memory ran out. */
static void complain(struct parser *parser, enum gap_reason gap, const char *message)
{
	struct jit_dump *dump = &parser->file->dump;

	parser->out_of_memory |= !message;
	if (!dump->gap) {
		dump->gap = gap;
		dump->problem = message;
	}
}

/* perf expects padding between the name and the code, and some writers put it after both. */
static const uint8_t *code_in(struct reader rest, uint64_t size_bytes)
{
	size_t padding = rest.left - size_bytes;

	for (size_t i = 0; i < padding; i++)
		if (rest.at[i])
			return rest.at;
	return rest.at + padding;
}

static bool add_code(struct parser *parser, const char *name, struct jit_load *load)
{
	struct jit_names *names = arena_alloc(&parser->store->code_arena, sizeof(*names));
	uint32_t table = map_get(&parser->table_of_address, load->address, 0);
	struct code code = {
		.name = parser->file->name,
		.bytes = load->bytes,
		.address = load->address,
		.size_bytes = load->size_bytes,
		.jit = names,
		.pid = ID_UNKNOWN,
		.kind = MAP_KIND_BYTES,
	};

	if (!names)
		return false;
	names->symbol = name;
	names->file = parser->file;
	if (table != MAP_NONE) {
		names->lines = parser->tables.items[table].at;
		names->lines_bytes = parser->tables.items[table].left;
		parser->tables.items[table] = reader_of(NULL, 0);
	}
	load->code = code_store_add(parser->store, &code);
	return load->code != NULL;
}

/* Each of these returns false if the record is damaged. */
static bool read_load(struct parser *parser, struct reader record, struct jit_load load)
{
	struct jit_dump *dump = &parser->file->dump;
	const char *name;
	uint64_t index;

	read_bytes(&record, 16); /* pid, tid, vma */
	load.address = read_u64(&record);
	load.size_bytes = read_u64(&record);
	index = read_u64(&record);
	name = read_string(&record);
	if (record.overrun || load.size_bytes > record.left || load.size_bytes > ~load.address)
		return false;
	if (!load.size_bytes)
		return true;
	load.bytes = code_in(record, load.size_bytes);
	parser->out_of_memory |=
		!add_code(parser, name, &load) || !vec_push(&dump->loads, load) ||
		!map_put(&parser->load_of_index, index, 0, (uint32_t)dump->loads.count - 1);
	return true;
}

static bool read_move(struct parser *parser, struct reader record, struct jit_load move)
{
	struct jit_dump *dump = &parser->file->dump;
	uint32_t load;

	read_bytes(&record, 16); /* pid, tid, vma */
	move.moved_from = read_u64(&record);
	move.address = read_u64(&record);
	move.size_bytes = read_u64(&record);
	load = map_get(&parser->load_of_index, read_u64(&record), 0);
	if (!record.overrun && !move.size_bytes)
		return true;
	if (record.overrun || load == MAP_NONE || move.size_bytes > ~move.address)
		return false;
	move.code = dump->loads.items[load].code;
	move.bytes = move.code->bytes;
	move.size_bytes = MIN(move.size_bytes, move.code->size_bytes);
	parser->out_of_memory |= !vec_push(&dump->loads, move);
	return true;
}

static bool read_debug_info(struct parser *parser, struct reader record)
{
	uint64_t address = read_u64(&record);

	if (record.overrun)
		return false;
	if (record.left >= 16 && load_u64(record.at + 8) - address < LINE_BIAS)
		parser->file->line_bias = 0;
	parser->out_of_memory |=
		!vec_push(&parser->tables, record) ||
		!map_put(&parser->table_of_address, address, 0, (uint32_t)parser->tables.count - 1);
	return true;
}

static bool read_record(struct parser *parser, uint32_t type, uint64_t timestamp,
			struct reader record)
{
	struct jit_load load = { .timestamp = timestamp };

	switch (type) {
	case RECORD_LOAD:
		return read_load(parser, record, load);
	case RECORD_MOVE:
		return read_move(parser, record, load);
	case RECORD_DEBUG_INFO:
		return read_debug_info(parser, record);
	default:
		return true;
	}
}

static void complain_at(struct parser *parser, enum gap_reason gap, size_t offset)
{
	const struct jit_dump *dump = &parser->file->dump;

	if (dump->gap)
		return;
	complain(parser, gap,
		 arena_format(&parser->store->arena,
			      "%s: the jitdump %s at byte %zu, after %zu loads, which are used; %s",
			      dump->found_path,
			      gap == GAP_FILE_TRUNCATED ? "is cut short" : "is damaged", offset,
			      dump->loads.count,
			      gap == GAP_FILE_TRUNCATED ?
				      "let the JIT exit normally, and copy the file after that" :
				      "copy the file again"));
}

static void read_records(struct parser *parser, struct reader reader)
{
	while (reader.left && !parser->out_of_memory) {
		size_t offset = parser->file->mapping.size_bytes - reader.left;
		uint32_t type = read_u32(&reader), size_bytes = read_u32(&reader);
		uint64_t timestamp = read_u64(&reader);
		struct reader record;

		if (!reader.overrun && size_bytes < PREFIX_BYTES) {
			/* A writer that grows its file in steps leaves zeros at the end. */
			while (reader.left && !*reader.at)
				read_u8(&reader);
			if (type || size_bytes || timestamp || reader.left)
				complain_at(parser, GAP_FILE_DAMAGED, offset);
			return;
		}
		record = read_part(&reader, size_bytes - PREFIX_BYTES);
		if (reader.overrun)
			complain_at(parser, GAP_FILE_TRUNCATED, offset);
		else if (!read_record(parser, type, timestamp, record))
			complain_at(parser, GAP_FILE_DAMAGED, offset);
	}
}

static void refuse(struct parser *parser, enum gap_reason gap, const char *why)
{
	complain(
		parser, gap,
		arena_format(&parser->store->arena,
			     "%s: %s; pass --code PATH with the file that the traced process wrote",
			     parser->file->dump.found_path, why));
}

static void read_file(struct parser *parser)
{
	struct jit_file *file = parser->file;
	struct reader reader = reader_of(file->mapping.bytes, file->mapping.size_bytes);
	uint32_t magic = read_u32(&reader), version = read_u32(&reader);
	uint32_t header_bytes = read_u32(&reader), machine = read_u32(&reader);

	read_bytes(&reader, 16); /* padding, pid, timestamp */
	file->dump.counter_timestamps = read_u64(&reader) & FLAG_COUNTER_TIMESTAMPS;
	read_bytes(&reader, MAX(header_bytes, HEADER_BYTES) - HEADER_BYTES);
	if (magic == __builtin_bswap32(MAGIC))
		refuse(parser, GAP_WRONG_CODE, "is a big-endian jitdump, which cannot be read");
	else if (magic != MAGIC && file->mapping.size_bytes >= sizeof(magic))
		refuse(parser, GAP_WRONG_CODE, "is not a jitdump");
	else if (reader.overrun)
		complain_at(parser, GAP_FILE_TRUNCATED, 0);
	else if (version > 2)
		refuse(parser, GAP_WRONG_CODE, "is a jitdump of an unknown version");
	else if (machine != EM_NONE && !machine_fits(parser->store->recording, machine))
		refuse(parser, GAP_WRONG_CODE, "is a jitdump for another architecture");
	else
		read_records(parser, reader);
}

static bool accept_dump(void *context, const char *path)
{
	struct parser *parser = context;
	struct jit_file *file = parser->file;
	struct sl_error *error;

	if (!vfs_has_file(parser->store->recording->vfs, path))
		return false;
	file->dump.found_path = arena_copy(&parser->store->arena, path, strlen(path));
	if (!file->dump.found_path) {
		parser->out_of_memory = true;
		return true;
	}
	error = vfs_map(parser->store->recording->vfs, path, &file->mapping);
	if (error)
		complain(parser, GAP_MISSING_CODE,
			 arena_format(&parser->store->arena,
				      "%s; pass --code PATH with a readable copy",
				      sl_error_message(error)));
	else
		read_file(parser);
	sl_error_destroy(error);
	return true;
}

static struct sl_error *find_and_read(struct code_store *store, struct jit_file *file)
{
	struct parser parser = { .store = store, .file = file };
	struct search search = { store, accept_dump, &parser };
	char *path = strndup(file->name, length_without_deleted(file->name));

	if (!path)
		return error_no_memory();
	pthread_mutex_lock(&store->lock);
	if (!search_side_file(&search, path))
		complain(
			&parser, GAP_MISSING_CODE,
			arena_format(
				&store->arena,
				"%s: the jitdump was not found; put it beside the recording, or pass --code PATH",
				file->name));
	pthread_mutex_unlock(&store->lock);
	free(path);
	map_deinit(&parser.load_of_index);
	map_deinit(&parser.table_of_address);
	vec_deinit(&parser.tables);
	return parser.out_of_memory ? error_no_memory() : NULL;
}

struct sl_error *jit_dump_get(struct code_store *store, const struct map_event *map,
			      const struct jit_dump **ret)
{
	uint64_t hash = hash_text(map->name), collisions = 0;
	struct jit_file *file;
	uint32_t index;

	index = map_find(&store->jit_by_name, hash, collisions, at,
			 strcmp(store->jit_files.items[at]->name, map->name) == 0);
	if (index != MAP_NONE) {
		*ret = &store->jit_files.items[index]->dump;
		return NULL;
	}
	file = arena_alloc(&store->code_arena, sizeof(*file));
	if (!file || !vec_push(&store->jit_files, file) ||
	    !map_put(&store->jit_by_name, hash, collisions, (uint32_t)store->jit_files.count - 1))
		return error_no_memory();
	file->name = map->name;
	file->line_bias = LINE_BIAS;
	*ret = &file->dump;
	return find_and_read(store, file);
}

bool jit_load_names(const struct jit_load *load, struct code *code, uint64_t offset)
{
	return !code->file ||
	       vec_push(&code->file->logged, (struct logged_part){ offset, load->code });
}

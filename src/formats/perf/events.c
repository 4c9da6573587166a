#include "formats/perf/events.h"

#define PROT_EXECUTE 4
#define KSYMBOL_UNREGISTER 1

static bool has_prefix(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static enum map_kind kernel_map_kind(const char *name)
{
	if (has_prefix(name, "[kernel."))
		return MAP_KIND_KERNEL;
	return *name == '/' || *name == '[' || strstr(name, ".ko") ? MAP_KIND_MODULE :
								     MAP_KIND_KSYMBOL;
}

static enum map_kind user_map_kind(const char *name)
{
	static const char *const fileless[] = { "[",	       "//anon",	 "/dev/zero",
						"/memfd:",     "/anon_hugepage", "/SYSV",
						"/dev/ashmem", "anon_inode:" };

	if (has_prefix(name, "[vdso"))
		return MAP_KIND_VDSO;
	for (size_t i = 0; i < ARRAY_SIZE(fileless); i++)
		if (has_prefix(name, fileless[i]))
			return MAP_KIND_ANONYMOUS;
	return *name ? MAP_KIND_FILE : MAP_KIND_ANONYMOUS;
}

static void read_task(struct reader *body, struct event *event)
{
	event->pid = (int32_t)read_u32(body);
	event->tid = (int32_t)read_u32(body);
}

static void give_to_kernel(struct event *event)
{
	event->pid = ID_UNKNOWN;
	event->tid = ID_UNKNOWN;
}

static void read_mmap2_fields(struct perf_record *record, struct map_event *map)
{
	const uint8_t *identity = read_bytes(&record->body, 4 + sizeof(map->build_id.bytes));
	uint32_t protection = read_u32(&record->body);

	read_bytes(&record->body, 4); /* flags */
	if (identity && record->misc & MISC_MMAP_BUILD_ID) {
		map->build_id.size_bytes = MIN(identity[0], sizeof(map->build_id.bytes));
		memcpy(map->build_id.bytes, identity + 4, map->build_id.size_bytes);
	} else if (identity) {
		map->inode = load_u64(identity + 8);
	}
	/* Recorders leave it 0 in some of the records that they make up. */
	if (protection)
		map->executable = protection & PROT_EXECUTE;
}

/* Each of these returns false if the record changes nothing that we follow. */
static bool read_mmap(struct perf_record *record, struct event *event)
{
	unsigned mode = record->misc & MISC_CPUMODE;
	struct map_event *map = &event->map;

	read_task(&record->body, event);
	map->start = read_u64(&record->body);
	map->size_bytes = read_u64(&record->body);
	map->offset = read_u64(&record->body);
	map->executable = !(record->misc & MISC_MMAP_DATA);
	if (record->type == RECORD_MMAP2)
		read_mmap2_fields(record, map);
	map->name = read_string(&record->body);
	if (mode == MISC_KERNEL) {
		map->kind = kernel_map_kind(map->name);
		give_to_kernel(event);
		return true;
	}
	map->kind = user_map_kind(map->name);
	return mode != MISC_GUEST_KERNEL && mode != MISC_GUEST_USER && event->pid != ID_UNKNOWN;
}

static bool read_ksymbol(struct reader *body, struct event *event)
{
	event->map.kind = MAP_KIND_KSYMBOL;
	event->map.executable = true;
	event->map.start = read_u64(body);
	event->map.size_bytes = read_u32(body);
	/* The kernel gives a type to all code that it announces. */
	if (!read_u16(body))
		event->kind = EVENT_SYMBOL;
	if (read_u16(body) & KSYMBOL_UNREGISTER)
		event->kind = EVENT_UNMAP;
	event->map.name = read_string(body);
	give_to_kernel(event);
	return true;
}

static bool read_text_poke(struct perf_record *record, struct event *event)
{
	bool is_user = (record->misc & MISC_CPUMODE) == MISC_USER;
	struct map_event *map = &event->map;
	uint16_t old_bytes;

	map->kind = MAP_KIND_BYTES;
	map->executable = true;
	map->name = is_user ? "[jit]" : "[text_poke]";
	map->start = read_u64(&record->body);
	old_bytes = read_u16(&record->body);
	map->size_bytes = read_u16(&record->body);
	read_bytes(&record->body, old_bytes);
	map->bytes = read_bytes(&record->body, map->size_bytes);
	if (!is_user)
		give_to_kernel(event);
	return map->size_bytes && (!is_user || event->pid != ID_UNKNOWN);
}

static bool read_comm(struct perf_record *record, struct event *event)
{
	event->kind = record->misc & MISC_COMM_EXEC ? EVENT_EXEC : EVENT_COMM;
	read_task(&record->body, event);
	event->comm = read_string(&record->body);
	return true;
}

static bool read_fork_or_exit(struct perf_record *record, struct event *event)
{
	event->kind = record->type == RECORD_FORK ? EVENT_FORK : EVENT_EXIT;
	event->pid = (int32_t)read_u32(&record->body);
	event->parent.pid = (int32_t)read_u32(&record->body);
	event->tid = (int32_t)read_u32(&record->body);
	event->parent.tid = (int32_t)read_u32(&record->body);
	/* A process that was already running has long since stopped being a copy of its parent. */
	if (record->misc & MISC_FORK_SYNTHESIZED && event->pid != event->parent.pid) {
		event->parent.pid = ID_UNKNOWN;
		event->parent.tid = ID_UNKNOWN;
	}
	return true;
}

static bool read_event(struct perf_record *record, struct event *event)
{
	switch (record->type) {
	case RECORD_MMAP:
	case RECORD_MMAP2:
		return read_mmap(record, event);
	case RECORD_KSYMBOL:
		return read_ksymbol(&record->body, event);
	case RECORD_TEXT_POKE:
		return read_text_poke(record, event);
	case RECORD_COMM:
		return read_comm(record, event);
	case RECORD_FORK:
	case RECORD_EXIT:
		return read_fork_or_exit(record, event);
	default:
		return false;
	}
}

/* Makes @event outlive its record. False when memory runs out. */
static bool keep_contents(struct recording *recording, struct event *event, bool unpacked)
{
	struct map_event *map = &event->map;

	if (event->kind == EVENT_FORK || event->kind == EVENT_EXIT)
		return true;
	if (event->kind == EVENT_COMM || event->kind == EVENT_EXEC) {
		event->comm = names_intern(&recording->names, event->comm, SIZE_MAX);
		return event->comm;
	}
	if (map->bytes && unpacked) {
		map->bytes = arena_copy(&recording->arena, map->bytes, map->size_bytes);
		if (!map->bytes)
			return false;
	}
	map->size_bytes = MIN(map->size_bytes, UINT64_MAX - map->start);
	map->name = names_intern(&recording->names, map->name, SIZE_MAX);
	return map->name;
}

struct sl_error *perf_events_add(struct recording *recording, struct perf_record *record,
				 const struct sample_id *id)
{
	struct event event = { .kind = EVENT_MAP,
			       .pid = id->pid,
			       .tid = id->tid,
			       .cpu = id->cpu,
			       .time_ns = id->time_ns };

	if (!read_event(record, &event) || record->body.overrun)
		return NULL;
	if (!keep_contents(recording, &event, record->unpacked) ||
	    !vec_push(&recording->events, event))
		return error_no_memory();
	return NULL;
}

struct sl_error *perf_events_mark_replaced(struct recording *recording)
{
	struct event *events = recording->events.items;
	/* From a process and a name to its last mapping. */
	struct map latest = { 0 };
	bool fits = true;

	for (size_t i = recording->events.count; fits && i--;) {
		struct map_event *map = &events[i].map;
		uint64_t name;
		uint32_t last;

		if (events[i].kind != EVENT_MAP || map->kind != MAP_KIND_FILE || !map->executable ||
		    !map->inode)
			continue;
		name = hash_text(map->name);
		last = map_get(&latest, (uint32_t)events[i].pid, name);
		if (last == MAP_NONE)
			fits = map_put(&latest, (uint32_t)events[i].pid, name, (uint32_t)i);
		else
			map->was_replaced = map->inode != events[last].map.inode;
	}
	map_deinit(&latest);
	return fits ? NULL : error_no_memory();
}

#include "analysis/interned.h"

#include "analysis/filter.h"
#include "space/space.h"

void interned_deinit(struct interned *interned)
{
	vec_deinit(&interned->contexts);
	vec_deinit(&interned->locations);
	map_deinit(&interned->context_index);
	map_deinit(&interned->location_index);
	arena_deinit(&interned->arena);
}

static struct sl_context describe_context(const struct trace_source *source,
					  const struct context *context)
{
	static const char *const security[] = { [SECURITY_SECURE] = "secure",
						[SECURITY_NON_SECURE] = "non_secure",
						[SECURITY_ROOT] = "root",
						[SECURITY_REALM] = "realm" };
	const struct thread *thread = context->thread;

	return (struct sl_context){
		.cpu = source ? source->cpu : SL_UNKNOWN,
		.trace_id = source ? source->trace_id : SL_UNKNOWN,
		.pid = thread ? thread->pid : SL_UNKNOWN,
		.tid = thread ? thread->tid : SL_UNKNOWN,
		.comm = thread ? thread->comm : NULL,
		.traced = context->traced,
		.has_context_id = context->has_context_id,
		.has_vmid = context->has_vmid,
		.has_level = context->has_level,
		.context_id = context->context_id,
		.vmid = context->vmid,
		.exception_level = context->exception_level,
		.is_64_bit = context->is_64_bit,
		.security = security[context->security & 3],
	};
}

static bool same_context(const struct sl_context *a, const struct sl_context *b)
{
	return a->cpu == b->cpu && a->trace_id == b->trace_id && a->pid == b->pid &&
	       a->tid == b->tid && a->comm == b->comm && a->traced == b->traced &&
	       a->has_context_id == b->has_context_id && a->has_vmid == b->has_vmid &&
	       a->has_level == b->has_level && a->context_id == b->context_id &&
	       a->vmid == b->vmid && a->exception_level == b->exception_level &&
	       a->is_64_bit == b->is_64_bit && a->security == b->security;
}

static uint64_t hash_context(const struct sl_context *context)
{
	uint64_t ids = (uint64_t)context->context_id << 32 | context->vmid;
	uint64_t who = (uint64_t)(uint32_t)context->tid << 32 | (uint32_t)context->cpu;
	uint64_t state = (uint64_t)context->trace_id << 8 | context->exception_level;

	return hash_pair(hash_pair(ids, who), hash_pair(state, (uintptr_t)context->comm));
}

static struct sl_error *find_context(struct interned *interned, const struct trace_source *source,
				     const struct context *context, const struct sl_context **ret)
{
	struct sl_context wanted = describe_context(source, context);
	struct keys keys = {
		.comm = wanted.comm, .pid = wanted.pid, .tid = wanted.tid, .cpu = wanted.cpu
	};
	uint64_t hash = hash_pair(hash_context(&wanted), (uintptr_t)context->thread),
		 collisions = 0;
	struct interned_context *entry;
	uint32_t index;

	index = map_find(&interned->context_index, hash, collisions, at,
			 interned->contexts.items[at]->source == source &&
				 interned->contexts.items[at]->thread == context->thread &&
				 same_context(&interned->contexts.items[at]->context, &wanted));
	if (index != MAP_NONE) {
		*ret = &interned->contexts.items[index]->context;
		return NULL;
	}
	wanted.index = (uint32_t)interned->contexts.count;
	entry = arena_alloc(&interned->arena, sizeof(*entry));
	if (!entry || !vec_push(&interned->contexts, entry) ||
	    !map_put(&interned->context_index, hash, collisions, wanted.index))
		return error_no_memory();
	entry->context = wanted;
	entry->source = source;
	entry->thread = context->thread;
	entry->passes = filter_passes(interned->filter, ~KEYS_OF_CODE, &keys);
	*ret = &entry->context;
	return NULL;
}

static struct sl_error *describe_location(const struct interned *interned, struct code *code,
					  uint64_t offset, struct interned_location *entry)
{
	struct source_line line = { 0 };
	struct symbol symbol = { 0 };
	struct sl_error *error = NULL;
	struct code_span span;
	struct keys keys;

	if (code) {
		error = debug_symbol(interned->debug, code, offset, &symbol);
		if (!error && (filter_keys(interned->filter) & KEY_BIT(SL_KEY_SRCLINE)))
			error = debug_line(interned->debug, code, offset, &line);
		entry->has_bytes = code_span_at(code, offset, &span) == GAP_NONE;
		entry->location.dso = code_name(code);
		entry->location.symbol = symbol.name;
		entry->distinct = symbol.distinct;
		entry->location.symbol_offset = symbol.name ? offset - symbol.start : 0;
	}
	keys = (struct keys){ .dso = entry->location.dso,
			      .symbol = symbol.distinct,
			      .file = line.file,
			      .line = line.line };
	entry->passes = filter_passes_code(interned->filter, interned->debug, KEYS_OF_CODE, &keys);
	return error;
}

static struct sl_error *find_location(struct interned *interned, struct code *code, uint64_t offset,
				      const struct sl_location **ret)
{
	uint64_t position = code ? offset : 0;
	uint32_t index = map_get(&interned->location_index, (uintptr_t)code, position);
	struct interned_location *entry;

	if (index != MAP_NONE) {
		*ret = &interned->locations.items[index]->location;
		return NULL;
	}
	index = (uint32_t)interned->locations.count;
	entry = arena_alloc(&interned->arena, sizeof(*entry));
	if (!entry || !vec_push(&interned->locations, entry) ||
	    !map_put(&interned->location_index, (uintptr_t)code, position, index))
		return error_no_memory();
	entry->location.index = index;
	entry->code = code;
	entry->offset = position;
	*ret = &entry->location;
	return describe_location(interned, code, offset, entry);
}

struct sl_error *intern_context(struct interned *interned, const struct trace_source *source,
				const struct context *context, const struct sl_context **ret)
{
	struct sl_error *error;

	interned_lock(interned);
	error = find_context(interned, source, context, ret);
	interned_unlock(interned);
	return error;
}

struct sl_error *intern_location(struct interned *interned, struct code *code, uint64_t offset,
				 const struct sl_location **ret)
{
	struct sl_error *error;

	interned_lock(interned);
	error = find_location(interned, code, offset, ret);
	interned_unlock(interned);
	return error;
}

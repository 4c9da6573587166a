#include "export/source_profile.h"

#include "symbols/forms.h"

struct tree {
	enum compiler compiler;
	struct debug *debug;
	const struct binary *binary;
	VEC(struct source_node) nodes;
	struct map index;
	struct names names;
	/* Whether some code has lines, but nothing to count them from. */
	bool lacks_declarations;
	/* Of the instruction in hand. */
	struct inline_chain chain;
	struct source_line line;
	struct symbol symbol;
};

/*
 * clang packs a discriminator's parts from bit 0 up: a set bit for a zero, else a clear
 * bit, five low bits, and a flag for seven more. The first part tells blocks apart, and
 * the second is how many iterations one copy of the code does.
 */
static uint32_t take_part(uint32_t *packed)
{
	uint32_t bits = *packed;

	*packed >>= bits & 1 ? 1 : bits & 0x40 ? 14 : 7;
	if (bits & 1)
		return 0;
	return bit_field(bits, 5, 1) | (bits & 0x40 ? bit_field(bits, 13, 7) << 5 : 0);
}

/* Leaves in @discriminator the parts that are not the location's. GCC's has only one. */
static uint32_t location_of(const struct tree *tree, const struct inlined_call *function,
			    uint32_t line, uint32_t *discriminator)
{
	uint32_t block = *discriminator & UINT16_MAX;

	if (tree->compiler == COMPILER_CLANG)
		block = take_part(discriminator);
	else
		*discriminator = 0;
	return (line - function->first_line) << 16 | block;
}

/* MAP_NONE when memory runs out, or ran out for @parent. */
static uint32_t child_of(struct tree *tree, uint32_t parent, enum source_kind kind,
			 uint32_t location, const char *name)
{
	/* The compiler knows neither symbol versions nor the PLT, and GCC drops a copy's suffix. */
	const char *own = names_intern(&tree->names, name,
				       strcspn(name, tree->compiler == COMPILER_GCC ? "@." : "@"));
	uint64_t place = (uint64_t)parent << 32 | location, what = (uintptr_t)own << 2 | kind;
	uint32_t index = map_get(&tree->index, place, what);

	if (index != MAP_NONE || !own || parent == MAP_NONE)
		return index;
	index = (uint32_t)tree->nodes.count;
	struct source_node node = { parent, kind, location, own,
				    .depth = tree->nodes.items[parent].depth + 1 };

	return vec_push(&tree->nodes, node) && map_put(&tree->index, place, what, index) ? index :
											   MAP_NONE;
}

static struct sl_error *look_at(struct tree *tree, uint64_t offset)
{
	struct code *code = tree->binary->code;
	struct sl_error *error = debug_inlines(tree->debug, code, offset, &tree->chain);

	if (!error)
		error = debug_line(tree->debug, code, offset, &tree->line);
	return error ? error : debug_linker_symbol(tree->debug, code, offset, &tree->symbol);
}

/* DWARF names the parts of a split function after the whole. May be NULL. */
static const char *function_name(const struct tree *tree)
{
	return tree->chain.function.linkage_name ? tree->chain.function.linkage_name :
						   tree->symbol.name;
}

/* An entry is "target@plt", and the rest of it has its section's name. */
static bool is_plt(const char *name)
{
	return name[0] == '.' || symbol_is_plt_entry(name);
}

/* Adds @counted, which is in hand. @ret is its location, or SOURCE_ROOT if it has none. */
static bool add_insn(struct tree *tree, const struct counted_insn *counted, uint32_t *ret)
{
	const struct inlined_call *function = &tree->chain.function;
	uint32_t body = child_of(tree, SOURCE_ROOT, SOURCE_BODY, 0, function_name(tree));
	bool has_line = tree->line.file && function->first_line;
	uint32_t packed = tree->line.discriminator, location = 0, iterations = 1;

	tree->lacks_declarations |= tree->line.file && function->linkage_name && !has_line;
	for (size_t i = 0; body != MAP_NONE; i++) {
		const struct inlined_call *call = &tree->chain.calls[i];
		uint32_t site;

		tree->nodes.items[body].count += counted->count;
		if (!function->first_line || i == tree->chain.count || !call->linkage_name) {
			has_line &= function->first_line && i == tree->chain.count;
			break;
		}
		site = call->call_discriminator;
		body = child_of(tree, body, SOURCE_BODY,
				location_of(tree, function, call->call_line, &site),
				call->linkage_name);
		function = call;
	}
	*ret = SOURCE_ROOT;
	/* Without lines, a function's first instruction stands for it. */
	if (!has_line && (function->first_line || counted->offset != tree->symbol.start))
		return body != MAP_NONE;
	if (has_line) {
		location = location_of(tree, function, tree->line.line, &packed);
		iterations = take_part(&packed);
	}
	*ret = child_of(tree, body, SOURCE_LOCATION, location, "");
	if (*ret != MAP_NONE)
		tree->nodes.items[*ret].count =
			MAX(tree->nodes.items[*ret].count, counted->count * MAX(iterations, 1));
	return *ret != MAP_NONE;
}

/* Counts @jump as a call from @location, which may be SOURCE_ROOT, if it enters a function. */
static struct sl_error *add_call(struct tree *tree, const struct jump *jump, uint32_t location)
{
	const struct counted_insn *from = binary_insn_at(tree->binary, jump->from);
	struct sl_error *error;
	uint32_t node;

	if (jump->to == OFFSET_ELSEWHERE || (from && from->insn.flags & INSN_RETURN))
		return NULL;
	error = look_at(tree, jump->to);
	if (error || !tree->symbol.name || tree->symbol.start != jump->to ||
	    strstr(tree->symbol.name, ".cold") ||
	    (from && !(from->insn.flags & INSN_CALL) && jump->from >= jump->to &&
	     jump->from < tree->symbol.end))
		return error;
	if (!is_plt(tree->symbol.name)) {
		node = child_of(tree, SOURCE_ROOT, SOURCE_BODY, 0, function_name(tree));
		if (node == MAP_NONE)
			return error_no_memory();
		tree->nodes.items[node].entries += jump->count;
	}
	/* GCC would take a direct call for a target of an indirect one on the same line. */
	if (location == SOURCE_ROOT ||
	    (tree->compiler == COMPILER_GCC && from && from->insn.kind == INSN_DIRECT))
		return NULL;
	node = child_of(tree, location, SOURCE_CALLEE, 0, function_name(tree));
	if (node == MAP_NONE)
		return error_no_memory();
	tree->nodes.items[node].count += jump->count;
	return NULL;
}

/* To the compiler a count of 0 means cold, and no count means unknown. */
static struct sl_error *add_idle_code(struct tree *tree, struct symbol function)
{
	for (struct counted_insn idle = { .offset = function.start }; idle.offset < function.end;
	     idle.offset = MIN(tree->line.end, tree->chain.end)) {
		struct sl_error *error = look_at(tree, idle.offset);
		uint32_t location;

		if (error)
			return error;
		if (tree->line.file && tree->chain.function.first_line && function_name(tree) &&
		    !add_insn(tree, &idle, &location))
			return error_no_memory();
	}
	return NULL;
}

static struct sl_error *grow(struct tree *tree)
{
	const struct binary *binary = tree->binary;
	const struct jump *jumps = binary->jumps.items;
	struct sl_error *error = NULL;
	uint64_t function_end = 0;
	size_t next = 0;

	if (!vec_push(&tree->nodes, (struct source_node){ .name = "" }))
		return error_no_memory();
	vec_for_each(counted, &binary->insns) {
		uint32_t location = SOURCE_ROOT;

		if (!error)
			error = look_at(tree, counted->offset);
		if (!error && function_name(tree) && !is_plt(function_name(tree)) &&
		    !add_insn(tree, counted, &location))
			error = error_no_memory();
		if (!error && counted->offset >= function_end && tree->symbol.name &&
		    tree->chain.function.first_line) {
			function_end = tree->symbol.end;
			error = add_idle_code(tree, tree->symbol);
		}
		while (!error && next < binary->jumps.count && jumps[next].from <= counted->offset)
			error = add_call(tree, &jumps[next++], location);
	}
	while (!error && next < binary->jumps.count)
		error = add_call(tree, &jumps[next++], SOURCE_ROOT);
	return error;
}

static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct tree *tree = context;
	const struct source_node *a = *(struct source_node *const *)left,
				 *b = *(struct source_node *const *)right;

	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	/* GCC 12 ignores discriminators, and keeps a line's last count. That must be its highest.
	 */
	if (tree->compiler == COMPILER_GCC && a->kind == SOURCE_LOCATION &&
	    a->location >> 16 == b->location >> 16 && a->count != b->count)
		return COMPARE(a->count, b->count);
	if (a->location != b->location)
		return COMPARE(a->location, b->location);
	return a->count != b->count ? COMPARE(b->count, a->count) : strcmp(a->name, b->name);
}

static bool link_siblings(struct tree *tree)
{
	VEC(struct source_node *) order = { 0 };
	struct source_node *nodes = tree->nodes.items;

	if (tree->nodes.count < 2)
		return true;
	if (!vec_reserve(&order, tree->nodes.count))
		return false;
	for (size_t i = 1; i < tree->nodes.count; i++)
		order.items[order.count++] = &nodes[i];
	qsort_r((void *)order.items, order.count, sizeof(void *), compare_nodes, tree);
	for (size_t i = order.count; i--;) {
		struct source_node *node = order.items[i];

		node->next_sibling = nodes[node->parent].first_child;
		nodes[node->parent].first_child = (uint32_t)(node - nodes);
	}
	vec_deinit(&order);
	return true;
}

struct sl_error *source_profile_write(struct export_job *job, const struct binary *binary,
				      enum compiler compiler, source_writer *write,
				      struct output *output)
{
	struct tree tree = { .compiler = compiler, .debug = job->debug, .binary = binary };
	struct sl_error *error = grow(&tree);
	const char *obstacle = NULL;

	if (!error && !(link_siblings(&tree) && write(output, tree.nodes.items, tree.nodes.count)))
		error = error_no_memory();
	if (!error && tree.lacks_declarations)
		error = debug_obstacle(job->debug, binary->code, job->arena, &obstacle);
	/* export_check_lines() has told of that. */
	if (!error && !obstacle && tree.lacks_declarations)
		error = export_note(
			job,
			"warning: %s does not say on which line some functions begin; build it with -g or -fdebug-info-for-profiling",
			code_name(binary->code));
	vec_deinit(&tree.nodes);
	map_deinit(&tree.index);
	names_deinit(&tree.names);
	return error ? error : export_check_lines(job, binary);
}

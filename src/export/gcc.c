/*
 * The profile that GCC 12 to 15 read for -fauto-profile. Its words are 32 bits, its counts 64:
 *
 *	"gcda", the version, 0
 *	a tag, a length, how many names there are; each its size and its bytes, with the NUL
 *	a tag, a length, how many functions there are; each its entries and its body
 *	a tag, a length, and no modules
 *
 *	body:		its name's number, how many locations, how many inlined bodies;
 *			the locations; each inlined body after the location of its call
 *	location:	itself, how many callees, its count;
 *			for each callee a word, and its name's number and its calls as counts
 *
 * GCC reads no length, so all are 0.
 */
#include "export/source_profile.h"

#define MAGIC 0x67636461U
#define VERSION 2
#define TAG_NAMES 0xaa000000U
#define TAG_FUNCTIONS 0xac000000U
#define TAG_MODULES 0xae000000U
/* The kind of histogram that holds an indirect call's targets. GCC takes any for that. */
#define HISTOGRAM_OF_CALLEES 7

static void put_word(struct output *output, uint32_t word)
{
	output_write(output, &word, sizeof(word));
}

static void put_count(struct output *output, uint64_t count)
{
	output_write(output, &count, sizeof(count));
}

static void put_section(struct output *output, uint32_t tag, uint32_t item_count)
{
	put_word(output, tag);
	put_word(output, 0);
	put_word(output, item_count);
}

static uint32_t count_children(const struct source_node *nodes, uint32_t parent,
			       enum source_kind kind)
{
	uint32_t count = 0;

	for (uint32_t at = nodes[parent].first_child; at; at = nodes[at].next_sibling)
		count += nodes[at].kind == kind;
	return count;
}

/* GCC takes no function's name to be the first, so that is the root's, which is empty. */
static bool put_names(struct output *output, const struct source_node *nodes, size_t count,
		      struct map *numbers)
{
	VEC(const char *) names = { 0 };
	bool fits = true;

	for (size_t i = 0; fits && i < count; i++) {
		uintptr_t key = (uintptr_t)nodes[i].name;

		if (nodes[i].kind != SOURCE_LOCATION && map_get(numbers, key, 0) == MAP_NONE)
			fits = map_put(numbers, key, 0, (uint32_t)names.count) &&
			       vec_push(&names, nodes[i].name);
	}
	put_section(output, TAG_NAMES, (uint32_t)names.count);
	vec_for_each(name, &names) {
		put_word(output, (uint32_t)strlen(*name) + 1);
		output_write(output, *name, strlen(*name) + 1);
	}
	vec_deinit(&names);
	return fits;
}

static void put_node(struct output *output, const struct source_node *nodes, uint32_t at,
		     const struct map *numbers)
{
	const struct source_node *node = &nodes[at];
	uint32_t name = map_get(numbers, (uintptr_t)node->name, 0);

	if (node->kind == SOURCE_CALLEE) {
		put_word(output, HISTOGRAM_OF_CALLEES);
		put_count(output, name);
		put_count(output, node->count);
	} else if (node->kind == SOURCE_LOCATION) {
		put_word(output, node->location);
		put_word(output, count_children(nodes, at, SOURCE_CALLEE));
		put_count(output, node->count);
	} else {
		if (node->parent == SOURCE_ROOT)
			put_count(output, node->entries);
		else
			put_word(output, node->location);
		put_word(output, name);
		put_word(output, count_children(nodes, at, SOURCE_LOCATION));
		put_word(output, count_children(nodes, at, SOURCE_BODY));
	}
}

static bool put_profile(struct output *output, const struct source_node *nodes, size_t count)
{
	struct map numbers = { 0 };

	put_word(output, MAGIC);
	put_word(output, VERSION);
	put_word(output, 0);
	bool fits = put_names(output, nodes, count, &numbers);

	put_section(output, TAG_FUNCTIONS, count_children(nodes, SOURCE_ROOT, SOURCE_BODY));
	for (uint32_t at = SOURCE_ROOT; fits && (at = source_node_after(nodes, at));)
		put_node(output, nodes, at, &numbers);
	put_section(output, TAG_MODULES, 0);
	map_deinit(&numbers);
	return fits;
}

static struct sl_error *write_binary(struct export_job *job, const struct binary *binary,
				     struct output *output)
{
	return source_profile_write(job, binary, COMPILER_GCC, put_profile, output);
}

static struct sl_error *write_gcc(struct export_job *job)
{
	return export_each_binary(job, write_binary);
}

const struct export_format gcc_format = {
	.about = { "gcc", "a sample profile, for gcc -fauto-profile", "sightline.afdo" },
	.filter_keys = BINARY_PROFILES_FILTER_KEYS,
	.takes_samples = true,
	.write = write_gcc,
};

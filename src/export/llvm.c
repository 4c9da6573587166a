/* LLVM's text sample profile: a line for each body and location, indented by its depth. */
#include <inttypes.h>

#include "export/source_profile.h"

static void put_node(struct output *output, const struct source_node *node)
{
	if (node->kind == SOURCE_CALLEE) {
		output_write(output, " ", 1);
	} else if (node->parent != SOURCE_ROOT) {
		output_print(output, "\n%*s%u", (int)node->depth - 1, "", node->location >> 16);
		if (node->location & UINT16_MAX)
			output_print(output, ".%u", node->location & UINT16_MAX);
		output_write(output, ": ", 2);
	} else if (output->size_bytes) {
		output_write(output, "\n", 1);
	}
	export_plain(output, node->name, " [#!");
	output_print(output, "%s%" PRIu64, node->kind == SOURCE_LOCATION ? "" : ":", node->count);
	if (node->parent == SOURCE_ROOT)
		output_print(output, ":%" PRIu64, node->entries);
}

static bool put_profile(struct output *output, const struct source_node *nodes, UNUSED size_t count)
{
	for (uint32_t at = SOURCE_ROOT; (at = source_node_after(nodes, at));)
		put_node(output, &nodes[at]);
	output_write(output, "\n", output->size_bytes ? 1 : 0);
	return true;
}

static struct sl_error *write_binary(struct export_job *job, const struct binary *binary,
				     struct output *output)
{
	return source_profile_write(job, binary, COMPILER_CLANG, put_profile, output);
}

static struct sl_error *write_llvm(struct export_job *job)
{
	return export_each_binary(job, write_binary);
}

const struct export_format llvm_format = {
	.about = { "llvm", "a sample profile, for clang -fprofile-sample-use", "sightline.prof" },
	.filter_keys = BINARY_PROFILES_FILTER_KEYS,
	.takes_samples = true,
	.write = write_llvm,
};

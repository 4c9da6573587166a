/* What `data` gives: the types that were touched, and the layouts of the hottest. */
#include "export/html/page.h"
#include "sightline_data.h"

/* Each takes a pass over the recording. */
#define MAX_LAYOUTS 6

struct touched_type {
	const char *name;
	uint64_t samples;
	bool has_members;
};

typedef VEC(struct touched_type) type_list;

static struct sl_error *ask_data(const struct page *page, const char *type, struct sl_data **ret)
{
	static const enum sl_data_key keys[] = { SL_DATA_TYPE, SL_DATA_MEMBER };
	struct sl_data_options options = { .size = sizeof(options),
					   .keys = keys,
					   .key_count = type ? 0 : ARRAY_SIZE(keys),
					   .filter = page->job->options->filter,
					   .time = page->job->options->time,
					   .type = type };

	return sl_data_create(page->job->recording, &options, ret);
}

static int compare_types(const void *left, const void *right)
{
	const struct touched_type *a = left, *b = right;

	return a->samples != b->samples ? COMPARE(b->samples, a->samples) :
					  strcmp(a->name, b->name);
}

/* A name does not tell whether a type has members, but its accesses do. */
static bool sum_types(struct page *page, const struct sl_data *data, type_list *ret)
{
	CLEANUP(map_deinit) struct map places = { 0 };

	for (size_t i = 0; i < data->row_count; i++) {
		const struct sl_data_row *row = data->rows[i];
		uint32_t name = page_text(page, row->values[0].text),
			 at = map_get(&places, name, 0);

		if (!name)
			continue;
		if (at >= ret->count) {
			at = (uint32_t)ret->count;
			if (!map_put(&places, name, 0, at) ||
			    !vec_push(ret, (struct touched_type){ .name = row->values[0].text }))
				return false;
		}
		ret->items[at].samples += row->counts->samples;
		ret->items[at].has_members |= row->values[1].known;
	}
	vec_sort(ret, compare_types);
	return true;
}

static void write_member(struct json *json, const struct sl_data_member *member)
{
	json_open(json, NULL, '{');
	json_text(json, "name", member->name);
	json_text(json, "type", member->type);
	json_number(json, "offset", member->offset_bytes);
	json_number(json, "size", member->size_bytes);
	json_number(json, "bits", member->bit_count);
	json_number(json, "samples", member->counts->samples);
	json_number(json, "reads", member->counts->reads);
	json_number(json, "writes", member->counts->writes);
	json_number(json, "sharedWrites", member->counts->shared_writes);
	json_close(json, '}');
}

static struct sl_error *write_layout(struct page *page, const char *type)
{
	struct json *json = &page->json;
	struct sl_data *data;
	struct sl_error *error = ask_data(page, type, &data);

	if (error)
		return page_excuse(page, "noLayout", error);
	json_open(json, "layout", '{');
	json_number(json, "sizeBytes", data->layout->size_bytes);
	json_number(json, "lineBytes", data->line_bytes);
	json_number(json, "samples", data->layout->counts->samples);
	json_open(json, "members", '[');
	for (size_t i = 0; i < data->layout->member_count; i++)
		write_member(json, data->layout->members[i]);
	json_close(json, ']');
	json_close(json, '}');
	sl_data_destroy(data);
	return NULL;
}

static struct sl_error *write_types(struct page *page, const struct sl_data *data)
{
	struct json *json = &page->json;
	type_list types = { 0 };
	struct sl_error *error = sum_types(page, data, &types) ? NULL : error_no_memory();
	size_t asked = 0;

	json_open(json, "types", '[');
	for (size_t i = 0; !error && i < types.count; i++) {
		const struct touched_type *type = &types.items[i];

		json_open(json, NULL, '{');
		json_text(json, "name", type->name);
		json_number(json, "samples", type->samples);
		json_number(json, "hasMembers", type->has_members);
		if (type->has_members && asked++ < MAX_LAYOUTS)
			error = write_layout(page, type->name);
		json_close(json, '}');
	}
	json_close(json, ']');
	vec_deinit(&types);
	return error;
}

static void write_unresolved(struct json *json, const struct sl_data *data)
{
	json_open(json, "unresolved", '[');
	for (size_t i = 0; i < data->unresolved_count; i++) {
		json_open(json, NULL, '{');
		json_text(json, "message", data->unresolved[i]->message);
		json_text(json, "dso", data->unresolved[i]->dso);
		json_number(json, "samples", data->unresolved[i]->samples);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_open(json, "notes", '[');
	for (size_t i = 0; i < data->note_count; i++)
		json_text(json, NULL, data->notes[i]);
	json_close(json, ']');
}

struct sl_error *html_layouts(struct page *page)
{
	struct sl_data *data;
	struct sl_error *error = ask_data(page, NULL, &data);

	if (error)
		return page_excuse(page, "noData", error);
	json_open(&page->json, "accesses", '{');
	json_number(&page->json, "samples", data->total->samples);
	write_unresolved(&page->json, data);
	error = write_types(page, data);
	json_close(&page->json, '}');
	sl_data_destroy(data);
	return error;
}

#include "replay/documents.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void text_add(struct text *text, const void *bytes, size_t size_bytes)
{
	text->failed |= !vec_append(&text->bytes, bytes, size_bytes);
}

void text_format(struct text *text, const char *format, ...)
{
	va_list arguments;
	char *made;
	int length;

	va_start(arguments, format);
	length = vasprintf(&made, format, arguments);
	va_end(arguments);
	text->failed |= length < 0;
	if (length < 0)
		return;
	text_add(text, made, (size_t)length);
	free(made);
}

void text_add_printable(struct text *text, const char *string)
{
	text->failed |= !append_printable(&text->bytes, string);
}

static void add_xml(struct text *text, const uint8_t *bytes, size_t size_bytes)
{
	for (size_t i = 0; i < size_bytes; i++) {
		if (bytes[i] < ' ' || strchr("<>&\"'", bytes[i]))
			text_format(text, "&#%u;", bytes[i]);
		else
			text_add(text, &bytes[i], 1);
	}
}

static void add_register(struct text *text, const char *name, int bits, const char *type)
{
	text_format(text, "<reg name=\"%s\" bitsize=\"%d\" type=\"%s\"/>", name, bits, type);
}

static void write_machine(struct text *text)
{
	text_format(text, "<target><architecture>aarch64</architecture><osabi>GNU/Linux</osabi>"
			  "<feature name=\"org.gnu.gdb.aarch64.core\">");
	for (int i = 0; i < A64_SP; i++)
		text_format(text, "<reg name=\"x%d\" bitsize=\"64\"/>", i);
	add_register(text, "sp", 64, "data_ptr");
	add_register(text, "pc", 64, "code_ptr");
	add_register(text, "cpsr", 32, "int");
	text_format(text, "</feature><feature name=\"org.gnu.gdb.aarch64.fpu\">");
	for (int i = 0; i < 32; i++)
		text_format(text, "<reg name=\"v%d\" bitsize=\"128\" type=\"uint128\"/>", i);
	add_register(text, "fpsr", 32, "int");
	add_register(text, "fpcr", 32, "int");
	text_format(text, "</feature></target>");
}

static void add_thread(struct text *text, const struct life *life)
{
	struct text name = { 0 };

	text_add_printable(&name, life->thread->comm ? life->thread->comm : "[unknown]");
	text_format(text, "<thread id=\"%" PRIx32 "\" name=\"", life->id);
	add_xml(text, name.bytes.items, name.bytes.count);
	text_format(text, "\">");
	if (life->id == (uint32_t)life->thread->tid)
		text_format(text, "process %" PRId32, life->thread->pid);
	else if (life->cpu != ID_UNKNOWN)
		text_format(text, "CPU %" PRId32, life->cpu);
	text_format(text, "</thread>");
	text->failed |= name.failed;
	vec_deinit(&name.bytes);
}

/* By process, with its main thread first. */
static int compare_lives(const void *left, const void *right)
{
	const struct life *a = *(const struct life *const *)left;
	const struct life *b = *(const struct life *const *)right;
	bool is_main = a->thread->pid == a->thread->tid;

	if (a->thread->pid != b->thread->pid)
		return COMPARE(a->thread->pid, b->thread->pid);
	if (is_main != (b->thread->pid == b->thread->tid))
		return is_main ? -1 : 1;
	return COMPARE(a->id, b->id);
}

/* A thread has had a life for each name. It is listed under the latest so far. */
static void write_threads(struct text *text, const struct run_control *control, uint32_t stopped_id)
{
	const struct timeline *timeline = control->images->timeline;
	const struct life *lives = timeline->playback.lives.items;
	size_t count = timeline->playback.lives.count;
	uint64_t row = MOMENT_ROW(control->cut);
	/* Otherwise the order of rows does not say which threads were there together. */
	bool has_times =
		trace_clock_of(&timeline->playback.handle->recording, NULL) != TRACE_CLOCK_NONE;
	VEC(const struct life *) listed = { 0 };
	struct map latest = { 0 };

	for (uint32_t i = 0; i < count; i++) {
		uint64_t first_row = timeline_first_row(timeline, &lives[i]);
		bool is_needed = (!has_times || lives[i].id == stopped_id) &&
				 map_get(&latest, lives[i].id, 0) == MAP_NONE;

		if (first_row <= row || (first_row != NO_ROW && is_needed))
			text->failed |= !map_put(&latest, lives[i].id, 0, i);
	}
	for (uint32_t i = 0; i < count; i++)
		if (map_get(&latest, lives[i].id, 0) == i &&
		    (!has_times || lives[i].id == stopped_id || !lives[i].has_exited ||
		     lives[i].last_row >= row))
			text->failed |= !vec_push(&listed, &lives[i]);
	vec_sort(&listed, compare_lives);
	text_format(text, "<threads>");
	vec_for_each(life, &listed)
		add_thread(text, *life);
	text_format(text, "</threads>");
	vec_deinit(&listed);
	map_deinit(&latest);
}

static void add_library(struct text *text, const char *path, uint64_t slide, uint64_t dynamic)
{
	if (!path)
		return;
	text_format(text, "<library name=\"");
	add_xml(text, (const uint8_t *)path, strlen(path));
	/* gdb needs an address for the link map, and never reads it. */
	text_format(text,
		    "\" lm=\"%#" PRIx64 "\" l_addr=\"%#" PRIx64 "\" l_ld=\"%#" PRIx64
		    "\" lmid=\"0\"/>",
		    (uint64_t)MARKERS_END + hash_pair(hash_text(path), slide) % UINT32_MAX, slide,
		    dynamic);
}

static void write_libraries(struct text *text, const struct images *images,
			    const struct staging *staging)
{
	text_format(text, "<library-list-svr4 version=\"1.0\">");
	vec_for_each(each, &images->listed) {
		const struct image *image = *each;
		GElf_Phdr dynamic;

		if (image != images->program)
			add_library(text, image->path, image->slide,
				    image_segment(image, PT_DYNAMIC, &dynamic) ?
					    dynamic.p_vaddr + image->slide :
					    0);
		add_library(text, image->symbols_path, 0, 0);
	}
	add_library(text, staging->symbols_path, 0, 0);
	text_format(text, "</library-list-svr4>");
}

/* Without a base for the dynamic linker, gdb would take the pc for that linker's entry point. */
static void write_auxiliary_vector(struct text *text, const struct images *images)
{
	const uint64_t entries[] = { AT_BASE, images->interpreter ? images->interpreter->slide : 0,
				     AT_NULL, 0 };

	text_add(text, entries, sizeof(entries));
}

bool document_write(struct text *text, const char *name, const struct run_control *control,
		    const struct staging *staging, uint32_t stopped_id)
{
	if (strcmp(name, "features") == 0)
		write_machine(text);
	else if (strcmp(name, "threads") == 0)
		write_threads(text, control, stopped_id);
	else if (strcmp(name, "libraries-svr4") == 0)
		write_libraries(text, control->images, staging);
	else if (strcmp(name, "auxv") == 0)
		write_auxiliary_vector(text, control->images);
	else if (strcmp(name, "exec-file") == 0)
		text_format(text, "%s", staging->program_path);
	else
		return false;
	return true;
}

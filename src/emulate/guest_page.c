#include "emulate/guest_page.h"

/* Changes this close together are taken for one piece of code. */
#define GAP_WORDS_MAX 64

static void load(struct guest_page *page, const struct region *region)
{
	struct sl_error *error = NULL;
	int fd;

	memset(page->told, 0, sizeof(page->told));
	memset(page->sources, SOURCE_NONE, sizeof(page->sources));
	page->loaded = true;
	if (!region->readable || (error = file_open_regular(region->path, &fd))) {
		sl_error_destroy(error);
		return;
	}
	ssize_t size_bytes = pread(fd, page->told, sizeof(page->told),
				   (off_t)(region->offset + page->address - region->start));

	if (size_bytes > 0)
		memset(page->sources, SOURCE_FILE, size_bytes / sizeof(*page->told));
	close(fd);
}

static bool is_told(const struct guest_page *page, size_t first, const uint32_t *words,
		    size_t count)
{
	return !memcmp(page->told + first, words, count * sizeof(*words)) &&
	       !memchr(page->sources + first, SOURCE_NONE, count) &&
	       !memchr(page->sources + first, SOURCE_FORMER_FILE, count);
}

static bool any_known(const uint8_t *sources, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (sources[i] != SOURCE_NONE)
			return true;
	}
	return false;
}

void guest_page_make_anonymous(struct guest_page *page)
{
	for (size_t i = 0; i < GUEST_PAGE_WORDS; i++) {
		if (page->sources[i] == SOURCE_FILE) {
			page->sources[i] = SOURCE_FORMER_FILE;
			page->told[i] = 0;
		}
	}
}

/* From the word @at, in @direction, the last changed word before a long gap. */
static int last_change(const struct guest_page *page, const uint32_t *words, int at, int direction)
{
	for (int i = at + direction;
	     i >= 0 && i < (int)GUEST_PAGE_WORDS && abs(i - at) <= GAP_WORDS_MAX; i += direction) {
		if (words[i] != page->told[i])
			at = i;
	}
	return at;
}

bool guest_page_capture(struct guest_page *page, const struct region *region,
			const struct guest_block *block, struct machine *machine,
			const struct task *task)
{
	int first = (int)((block->stretch.address - page->address) / 4);
	int last = first + block->stretch.count - 1;
	uint32_t words[GUEST_PAGE_WORDS];

	if (!page->loaded)
		load(page, region);
	if (is_told(page, first, block->words, block->stretch.count))
		return false;
	/* The block is what ran, even if the page has changed since. */
	memcpy(words, page->actual, sizeof(words));
	memcpy(words + first, block->words, block->stretch.count * sizeof(*words));
	first = last_change(page, words, first, -1);
	size_t count = last_change(page, words, last, 1) + 1 - first;

	if (any_known(page->sources + first, count))
		machine_end_records(machine, task->pid);
	struct record_origin origin = machine_code_origin(machine, task);

	perf_write_poke(machine->writer, &origin, page->address + 4ULL * first, words + first,
			count * sizeof(*words));
	memcpy(page->told + first, words + first, count * sizeof(*words));
	memset(page->sources + first, SOURCE_CAPTURE, count);
	page->has_captures = true;
	return true;
}

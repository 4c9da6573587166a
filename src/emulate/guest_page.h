/* A page of an emulated program's code, and capturing what a reader could not find of it. */
#ifndef EMULATE_GUEST_PAGE_H
#define EMULATE_GUEST_PAGE_H

#include "emulate/guest_memory.h"
#include "emulate/plugin/channel.h"

enum word_source {
	SOURCE_NONE,
	SOURCE_FILE,
	SOURCE_CAPTURE,
	/* A file held it, and anonymous memory has taken the file's place. */
	SOURCE_FORMER_FILE,
};

struct guest_page {
	uint64_t address;
	uint32_t generation;
	/* @told and @sources describe the mapping that is there now. */
	bool loaded;
	bool has_captures;
	/* As the emulator last saw it, and as a reader of the recording sees it. */
	uint32_t actual[GUEST_PAGE_WORDS], told[GUEST_PAGE_WORDS];
	uint8_t sources[GUEST_PAGE_WORDS];
};

/* An anonymous mapping now covers the page. A reader keeps what was captured. */
void guest_page_make_anonymous(struct guest_page *page);
/* Writes a TEXT_POKE if a reader would otherwise see @block wrongly, and says whether it did. */
bool guest_page_capture(struct guest_page *page, const struct region *region,
			const struct guest_block *block, struct machine *machine,
			const struct task *task);

#endif

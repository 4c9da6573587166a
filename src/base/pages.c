#include "base/pages.h"

#include <sys/mman.h>

#include "base/util.h"

#define HUGE_PAGE_BYTES ((size_t)2 << 20)
/* Clearing one huge page costs about as much as faulting in this much by small ones. */
#define WORTH_HUGE_BYTES ((size_t)512 << 10)

static size_t mapped_bytes(size_t size_bytes)
{
	return size_bytes < WORTH_HUGE_BYTES ?
		       size_bytes :
		       (size_bytes + HUGE_PAGE_BYTES - 1) & ~(HUGE_PAGE_BYTES - 1);
}

void *pages_alloc(size_t size_bytes)
{
	size_t slack_bytes = size_bytes < WORTH_HUGE_BYTES ? 0 : HUGE_PAGE_BYTES, before_bytes;
	char *pages;

	size_bytes = mapped_bytes(size_bytes);
	pages = mmap(NULL, size_bytes + slack_bytes, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (pages == MAP_FAILED)
		return NULL;
	if (!slack_bytes)
		return pages;
	before_bytes = -(uintptr_t)pages % HUGE_PAGE_BYTES;
	if (before_bytes)
		munmap(pages, before_bytes);
	pages += before_bytes;
	munmap(pages + size_bytes, slack_bytes - before_bytes);
	madvise(pages, size_bytes, MADV_HUGEPAGE);
	return pages;
}

void *pages_reserve(size_t size_bytes)
{
	void *pages = mmap(NULL, mapped_bytes(size_bytes), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return pages == MAP_FAILED ? NULL : pages;
}

void pages_free(void *pages, size_t size_bytes)
{
	if (pages)
		munmap(pages, mapped_bytes(size_bytes));
}

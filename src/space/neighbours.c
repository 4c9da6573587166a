#include "space/neighbours.h"

#include "space/internal.h"

/* A file's data is a few mappings from its code, so the search need not go far. */
#define PIECES_MAX 64
#define KERNEL_HALF (1ULL << 63)

/* Sets @ret if the piece at @address is a file's code. Returns whether the search is over. */
static bool look_at(const struct space *space, const struct view *view, uint64_t address,
		    struct address_range *extent, struct placement *ret)
{
	struct finding found;

	space_consult(space, view, address, &found);
	*extent = found.extent;
	if (found.conflict)
		return true;
	if (!found.code || found.code->kind != CHANGE_FILE ||
	    found.code->event->map.kind == MAP_KIND_VDSO ||
	    found.code->event->map.kind == MAP_KIND_KSYMBOL)
		return false;
	*ret = (struct placement){ found.code->code, found.code->bias, extent->start, extent->end,
				   false };
	return true;
}

struct neighbours space_neighbours(const struct space *space, const struct view *view,
				   uint64_t address)
{
	uint64_t lowest = address & KERNEL_HALF, highest = lowest + (KERNEL_HALF - 1);
	struct neighbours found = { 0 };
	struct address_range own, piece;
	bool done = look_at(space, view, address, &own, &found.sides[0]);

	piece = own;
	for (int i = 0; !done && i < PIECES_MAX && piece.start > lowest; i++)
		done = look_at(space, view, piece.start - 1, &piece, &found.sides[0]);
	piece = own;
	done = false;
	for (int i = 0; !done && i < PIECES_MAX && piece.end < highest; i++)
		done = look_at(space, view, piece.end, &piece, &found.sides[1]);
	found.first = MAX(own.start, lowest);
	found.last = MIN(own.end - 1, highest);
	return found;
}

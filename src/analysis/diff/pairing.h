/*
 * What a diff calls each function. A distinct name depends on its file's namesakes, which one build
 * may have and the other lack: "scale" may be the other side's "scale(int)".
 */
#ifndef ANALYSIS_DIFF_PAIRING_H
#define ANALYSIS_DIFF_PAIRING_H

#include "base/names.h"
#include "symbols/debug.h"

enum side {
	BEFORE,
	AFTER,
	SIDES,
};

struct paired_name;

/* Zero all but the first two. */
struct pairing {
	const struct debug *debugs[SIDES];
	struct names *names;
	VEC(struct paired_name) list;
	/* From a distinct name in @names, and its side. */
	struct map index;
};

/* Of distinct names. These return false, or NULL, when memory runs out. */
bool pairing_add(struct pairing *pairing, enum side side, const char *symbol);
/* With @shortens, a name is made plain unless the two sides have several functions of it. */
bool pairing_settle(struct pairing *pairing, bool shortens);
/* It is in @names, and has no compiler's suffix. */
const char *pairing_name(const struct pairing *pairing, enum side side, const char *symbol);
void pairing_deinit(struct pairing *pairing);

#endif

/*
 * What a walker does at an open site. It holds back all that the trace says up to the next address,
 * has that leg searched (decode/site_search.h), and then follows it with the versions that were
 * proved. At a site with no such version it writes a gap, which lasts until the ways meet again.
 */
#ifndef DECODE_SITE_CHOICE_H
#define DECODE_SITE_CHOICE_H

#include "decode/walker.h"

/*
 * There is no block at @point, which is the walker's or straight ahead. If that is an open site,
 * and the walker is not following what it held back, it begins to hold back, and the result is
 * true.
 */
bool site_choice_begin(struct walker *walker, struct code_point point);
/* What stands at @address, which is an open site of @code or in a module that was unloaded. */
struct location site_choice_locate(struct walker *walker, struct code *code, uint64_t address);
void site_choice_destroy(struct site_chooser *chooser);

#endif

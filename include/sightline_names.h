/* libsightline: the names of functions, for people. */
#ifndef SIGHTLINE_NAMES_H
#define SIGHTLINE_NAMES_H

#include "sightline.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Copies @name to @ret, with "<...>" for each list of template arguments that has over 16 bytes.
 * The copy is never longer, so @ret needs strlen(@name) + 1 bytes; it may be @name itself. A filter
 * takes the folded name too. Any thread may call this.
 */
SL_API void sl_name_fold(const char *name, char *ret);

#ifdef __cplusplus
}
#endif

#endif

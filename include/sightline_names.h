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

/*
 * For people: how much of a report by symbol has none, and how to give it one. @ret lasts as long
 * as the report. It is NULL if the share is small, or a gap explains it.
 */
SL_API struct sl_error *sl_report_advice(struct sl_report *report, const char **ret);

/*
 * The names of the functions that the results so far have met, whatever their filters, from 0; NULL
 * past the last. They may repeat, and last as long as the recording.
 */
SL_API const char *sl_recording_function(const struct sl_recording *recording, size_t index);
/*
 * The next symbol of @filter that matches none of those, or NULL. Start with *@index at 0. It lasts
 * as long as the filter.
 */
SL_API const char *sl_filter_miss(const struct sl_filter *filter,
				  const struct sl_recording *recording, size_t *index);

enum sl_character_kind {
	SL_CHARACTER_PLAIN,
	/* A terminal could act on it: a control, a line separator, or a mark that reorders text. */
	SL_CHARACTER_CONTROL,
	/* One byte that starts no valid UTF-8. */
	SL_CHARACTER_INVALID,
};

/* Reads the first character of @text: its code point and its bytes. Any thread may call this. */
SL_API enum sl_character_kind sl_character_read(const char *text, uint32_t *value_ret,
						size_t *length_ret);

#ifdef __cplusplus
}
#endif

#endif

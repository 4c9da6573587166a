#include "options/chosen_call.h"

#include <errno.h>
#include <sightline_calls.h>

#include "output/escape.h"

/* Three dots are part of a name, as in "printf(const char *, ...)". */
static char *find_two_dots(char *name)
{
	for (char *at = name; (at = strstr(at, "..")); at += strspn(at, ".")) {
		if (at[2] != '.')
			return at;
	}
	return NULL;
}

enum status chosen_call_parse(const char *text, struct chosen_call *ret)
{
	const char *hash = strrchr(text, '#');
	char *end = NULL, *dots;
	size_t length;

	errno = 0;
	if (hash && hash > text && hash[1] >= '0' && hash[1] <= '9')
		ret->number = strtoull(hash + 1, &end, 10);
	if (!end || *end || errno || !ret->number)
		return complain(
			STATUS_USAGE,
			"--call takes FUNCTION#N, counting from 1, not '%s'; `sightline calls FUNCTION` lists them",
			text);
	length = (size_t)(hash - text);
	ret->text = text;
	ret->function = memcpy(resize(NULL, length + 1, 1), text, length);
	ret->function[length] = '\0';
	dots = find_two_dots(ret->function);
	if (dots) {
		*dots = '\0';
		ret->until = dots + 2;
	}
	return STATUS_DONE;
}

enum status chosen_call_apply(const struct chosen_call *chosen, struct sl_recording *recording,
			      struct out *notes)
{
	const struct sl_listed_call *call;
	enum status status;

	if (!chosen->function)
		return STATUS_DONE;
	status = check(sl_recording_narrow(recording, chosen->function, chosen->until,
					   chosen->number, &call));
	if (status)
		return status;
	out_text(notes, "sightline: this is of the call ");
	escape_terminal(notes, chosen->text);
	out_text(notes, " alone");
	if (call->tid != SL_UNKNOWN)
		out_format(notes, ", in thread %d", call->tid);
	out_text(notes, call->is_whole ? "\n" : "; its end is not in the trace\n");
	return STATUS_DONE;
}

#include "record/common/event_spec.h"

#include <ctype.h>
#include <errno.h>

#include "base/lines.h"

bool parse_number(const char *text, uint64_t *ret)
{
	char *end;

	if (!isdigit((unsigned char)text[0]))
		return false;
	errno = 0;
	*ret = strtoull(text, &end, tolower((unsigned char)text[1]) == 'x' ? 16 : 10);
	return !errno && !*end;
}

const char *aux_action_name(enum aux_action action)
{
	return action == AUX_START_PAUSED ? "start-paused" :
	       action == AUX_PAUSE	  ? "pause" :
					    "resume";
}

static bool parse_aux_action(const char *text, uint64_t *ret)
{
	for (*ret = AUX_START_PAUSED; *ret <= AUX_RESUME; *ret *= 2) {
		if (!strcmp(text, aux_action_name(*ret)))
			return true;
	}
	return false;
}

/* Copies the text up to one of @stops, without the spaces around it, and steps to the stop. */
static bool take_word(const char **at, const char *stops, char word[static EVENT_NAME_BYTES])
{
	size_t length = strcspn(*at, stops);
	struct text text = text_trim((struct text){ *at, length });

	*at += length;
	if (!text.length || text.length >= EVENT_NAME_BYTES)
		return false;
	memcpy(word, text.start, text.length);
	word[text.length] = '\0';
	return true;
}

/* This and the next return what is wrong, or NULL. */
static const char *take_term(const char **at, struct event_spec *spec)
{
	char value[EVENT_NAME_BYTES];

	if (**at == '@') {
		++*at;
		return take_word(at, ",/", spec->sink) ? NULL : "a sink's name must follow @";
	}
	if (spec->term_count == EVENT_TERMS_MAX)
		return "it has too many terms";
	struct event_term *term = &spec->terms[spec->term_count++];

	term->value = 1;
	if (!take_word(at, "=,/", term->name))
		return "a term's name is missing or too long";
	term->has_value = **at == '=';
	*at += term->has_value;
	bool has_word = term->has_value && take_word(at, ",/", value);

	if (!strcmp(term->name, "aux-action"))
		return has_word && parse_aux_action(value, &term->value) ?
			       NULL :
			       "aux-action can be start-paused, pause or resume";
	return !term->has_value || (has_word && parse_number(value, &term->value)) ?
		       NULL :
		       "a term's value is not a number";
}

static const char *take_event(const char *at, struct event_spec *spec)
{
	if (!take_word(&at, "/", spec->pmu))
		return "it names no PMU";
	if (!*at)
		return NULL;
	for (at++; *at != '/'; at += *at == ',') {
		const char *problem = *at ? take_term(&at, spec) : "the closing / is missing";

		if (problem)
			return problem;
	}
	for (at++; *at; at++) {
		if (*at == 'u')
			spec->user = true;
		else if (*at == 'k')
			spec->kernel = true;
		else
			return "only u and k may follow the closing /";
	}
	return NULL;
}

struct sl_error *event_spec_parse(const char *text, struct event_spec *ret)
{
	*ret = (struct event_spec){ 0 };
	const char *problem = take_event(text, ret);

	if (!problem)
		return NULL;
	return error_create(SL_ERROR_USAGE,
			    "event '%s': %s; write it like cs_etm/cycacc,cc_threshold=64/u", text,
			    problem);
}

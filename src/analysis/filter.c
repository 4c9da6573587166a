#include "analysis/filter.h"

#include <sightline_names.h>

#include "analysis/matching.h"
#include "api/recording.h"
#include "base/arena.h"
#include "base/lines.h"
#include "base/vec.h"
#include "symbols/debug.h"

/* A name, a range of numbers, or both: a file and its lines. */
struct term {
	const char *name;
	int64_t first, last;
};

struct sl_filter {
	VEC(struct term) terms[KEY_COUNT];
	struct arena arena;
};

struct sl_error *sl_filter_create(struct sl_filter **ret)
{
	*ret = calloc(1, sizeof(**ret));
	return *ret ? NULL : error_no_memory();
}

void sl_filter_destroy(struct sl_filter *filter)
{
	if (!filter)
		return;
	for (size_t key = 0; key < KEY_COUNT; key++)
		vec_deinit(&filter->terms[key]);
	arena_deinit(&filter->arena);
	free(filter);
}

static bool parse_number(const char **at, int64_t *ret)
{
	const char *start = *at;

	for (*ret = 0; **at >= '0' && **at <= '9' && *ret <= INT32_MAX; (*at)++)
		*ret = *ret * 10 + (**at - '0');
	return *at > start && *ret <= INT32_MAX;
}

/* "N" or "N-M". Leaves @term alone if @text is neither. */
static bool parse_range(const char *text, struct term *term)
{
	int64_t first, last;

	if (!parse_number(&text, &first))
		return false;
	last = first;
	if (*text == '-') {
		text++;
		if (!parse_number(&text, &last))
			return false;
	}
	if (*text || last < first)
		return false;
	term->first = first;
	term->last = last;
	return true;
}

static struct sl_error *add_term(struct sl_filter *filter, enum sl_key key, struct text text)
{
	char *name = arena_copy(&filter->arena, text.start, text.length);
	struct term term = { .name = name, .last = INT64_MAX };

	if (!name)
		return error_no_memory();
	if (!*name)
		return error_create(SL_ERROR_USAGE, "the list has an empty value");
	if (key == SL_KEY_SRCLINE) {
		char *colon = strrchr(name, ':');

		if (colon && parse_range(colon + 1, &term))
			*colon = '\0';
	} else if (key == SL_KEY_PID || key == SL_KEY_TID || key == SL_KEY_CPU) {
		if (!parse_range(name, &term))
			return error_create(SL_ERROR_USAGE,
					    "'%s' is neither a number nor a range such as 0-3",
					    name);
	}
	return vec_push(&filter->terms[key], term) ? NULL : error_no_memory();
}

/* C++ names have commas of their own, inside brackets. */
static size_t value_length(const char *values)
{
	size_t length = 0, depth = 0;

	for (; values[length] && (depth || values[length] != ','); length++) {
		if (strchr("(<[", values[length]))
			depth++;
		else if (depth && strchr(")>]", values[length]))
			depth--;
	}
	/* A bracket that never closes, as in "operator<", is just a character. */
	return depth ? strcspn(values, ",") : length;
}

struct sl_error *sl_filter_add(struct sl_filter *filter, enum sl_key key, const char *values)
{
	if ((unsigned)key >= KEY_COUNT)
		return error_create(SL_ERROR_USAGE, "a filter has no key %u", (unsigned)key);
	for (;;) {
		size_t length = value_length(values);
		struct sl_error *error =
			add_term(filter, key, text_trim((struct text){ values, length }));

		if (error || !values[length])
			return error;
		values += length + 1;
	}
}

unsigned filter_keys(const struct sl_filter *filter)
{
	unsigned mask = 0;

	for (unsigned key = 0; filter && key < KEY_COUNT; key++)
		mask |= filter->terms[key].count ? KEY_BIT(key) : 0;
	return mask;
}

const char *filter_value(const struct sl_filter *filter, enum sl_key key, size_t index)
{
	return filter && index < filter->terms[key].count ? filter->terms[key].items[index].name :
							    NULL;
}

struct sl_filter *filter_narrow(const struct sl_filter *filter, enum sl_key key, const char *name,
				int32_t id)
{
	struct sl_filter *copy = calloc(1, sizeof(*copy));
	bool ok = copy && vec_push(&copy->terms[key], (struct term){ name, id, id });

	for (unsigned other = 0; ok && filter && other < KEY_COUNT; other++)
		ok = other == key || vec_append(&copy->terms[other], filter->terms[other].items,
						filter->terms[other].count);
	if (ok)
		return copy;
	sl_filter_destroy(copy);
	return NULL;
}

/* What reports show for a name that is not known selects it too. */
static const char *shown(const char *name)
{
	return name ? name : "[unknown]";
}

static bool in_range(const struct term *term, int64_t number)
{
	return number >= term->first && number <= term->last;
}

/* A glob such as "*scale" is meant for the plain name. Parameters choose among overloads. */
static bool other_name_matches(const struct debug *debug, const struct keys *keys,
			       const char *wanted)
{
	const char *plain = debug_plain_name(debug, keys->symbol);

	return (plain != keys->symbol && !strchr(wanted, '(') && symbol_matches(plain, wanted)) ||
	       debug_has_alias(debug, keys->dso, keys->symbol, symbol_matches, wanted);
}

static bool term_matches(const struct term *term, const struct debug *debug, enum sl_key key,
			 const struct keys *keys)
{
	switch (key) {
	case SL_KEY_COMM:
		return strcmp(shown(keys->comm), term->name) == 0;
	case SL_KEY_PID:
		return in_range(term, keys->pid);
	case SL_KEY_TID:
		return in_range(term, keys->tid);
	case SL_KEY_CPU:
		return in_range(term, keys->cpu);
	case SL_KEY_DSO:
		return dso_matches(shown(keys->dso), term->name);
	case SL_KEY_SYMBOL:
		return symbol_matches(shown(keys->symbol), term->name) ||
		       (symbol_is_address(keys->symbol) && !strcmp(term->name, shown(NULL))) ||
		       (debug && keys->symbol && other_name_matches(debug, keys, term->name));
	case SL_KEY_SRCLINE:
		return in_range(term, keys->line) && path_matches(shown(keys->file), term->name);
	default:
		return false;
	}
}

static bool key_passes(const struct sl_filter *filter, const struct debug *debug, enum sl_key key,
		       const struct keys *keys)
{
	vec_for_each(term, &filter->terms[key])
		if (term_matches(term, debug, key, keys))
			return true;
	return !filter->terms[key].count;
}

bool filter_passes_code(const struct sl_filter *filter, const struct debug *debug, unsigned mask,
			const struct keys *keys)
{
	for (unsigned key = 0; filter && key < KEY_COUNT; key++)
		if ((mask & KEY_BIT(key)) && !key_passes(filter, debug, key, keys))
			return false;
	return true;
}

bool filter_passes(const struct sl_filter *filter, unsigned mask, const struct keys *keys)
{
	return filter_passes_code(filter, NULL, mask, keys);
}

static bool is_met(const struct term *term, const struct debug *debug)
{
	size_t count;
	const struct met_function *met = debug_met_functions(debug, &count);

	for (size_t i = 0; i < count; i++)
		if (term_matches(term, debug, SL_KEY_SYMBOL,
				 &(struct keys){ .dso = met[i].dso, .symbol = met[i].distinct }))
			return true;
	return !strcmp(term->name, shown(NULL));
}

const char *sl_filter_miss(const struct sl_filter *filter, const struct sl_recording *recording,
			   size_t *index)
{
	while (*index < filter->terms[SL_KEY_SYMBOL].count) {
		const struct term *term = &filter->terms[SL_KEY_SYMBOL].items[(*index)++];

		if (!is_met(term, recording->debug))
			return term->name;
	}
	return NULL;
}

const char *sl_recording_function(const struct sl_recording *recording, size_t index)
{
	size_t count;
	const struct met_function *met = debug_met_functions(recording->debug, &count);

	return index < count ? met[index].distinct : NULL;
}

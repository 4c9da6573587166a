#include "analysis/loss/remedies.h"

#include <inttypes.h>

#include "api/results.h"
#include "symbols/forms.h"

#define REMEDIES_MAX 8
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."
#define UNQUOTED_CHARACTERS WORD_CHARACTERS "-+/,:=@"
#define EVENT_PREFIX "cs_etm/"
/* An event or a command past these is not worth showing. */
#define EVENT_MAX_BYTES 512
#define COMMAND_MAX_WORDS 256

#define BUFFER_FULL (REASON_BIT(GAP_BUFFER_WRAPPED) | REASON_BIT(GAP_AUX_TRUNCATED))
#define CODE_ABSENT (REASON_BIT(GAP_MISSING_CODE) | REASON_BIT(GAP_WRONG_CODE))
/* No record says how much was lost, so we allow for a gigabyte a second. */
#define TRACE_BYTES_PER_NS 1
#define LEAST_GROWTH 4
#define HARDWARE_MIN_BYTES (16ULL << 20)
#define HARDWARE_MAX_BYTES (1ULL << 30)
#define EMULATED_MAX_BYTES (4ULL << 30)
/* perf's smallest default for an ETR is twice this. */
#define SRAM_MAX_BYTES (64U << 10)

struct adviser {
	struct arena *arena;
	const struct recording *recording;
	const struct loss_accounting *accounting;
	/* The recorded event: cs_etm/TERMS/MODIFIERS. */
	const char *terms, *modifiers;
	/* What follows "--", quoted; NULL if unknown. */
	const char *program;
	/* "-m,SIZE" if a buffer was too small, or "". */
	const char *buffer;
	struct sl_remedy remedies[REMEDIES_MAX];
	size_t count;
	bool out_of_memory;
};

static const char *checked(struct adviser *adviser, const char *text)
{
	adviser->out_of_memory |= !text;
	return text ? text : "";
}

#define FORMAT(adviser, ...) checked(adviser, arena_format((adviser)->arena, __VA_ARGS__))

static bool only_has(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)];
}

static const char *quote(struct adviser *adviser, const char *word)
{
	if (only_has(word, UNQUOTED_CHARACTERS))
		return word;
	char *quoted = arena_alloc(adviser->arena, 4 * strlen(word) + sizeof("''")), *at = quoted;

	if (!quoted)
		return checked(adviser, NULL);
	*at++ = '\'';
	for (; *word; word++)
		at = *word == '\'' ? stpcpy(at, "'\\''") : mempcpy(at, word, 1);
	*at = '\'';
	return quoted;
}

static void read_event(struct adviser *adviser)
{
	const struct loss_accounting *accounting = adviser->accounting;

	adviser->terms = "";
	adviser->modifiers = !accounting->kernel_branches ? "u" :
			     accounting->user_branches	  ? "uk" :
							    "k";
	vec_for_each(fact, &adviser->recording->facts) {
		const char *event =
			strcmp(fact->name, "events") ? NULL : strstr(fact->value, EVENT_PREFIX);
		const char *terms = event ? event + strlen(EVENT_PREFIX) : "";
		const char *end = strchr(terms, '/');

		if (!end || end - terms > EVENT_MAX_BYTES)
			continue;
		adviser->terms = FORMAT(adviser, "%.*s", (int)(end - terms), terms);
		if (strspn(end + 1, "uk"))
			adviser->modifiers = FORMAT(adviser, "%.*s",
						    (int)MIN(strspn(end + 1, "uk"), 2), end + 1);
	}
}

/* perf records its own command line, and sightline only the program's. */
static void read_program(struct adviser *adviser)
{
	const char *const *words = adviser->recording->command.items;
	size_t count = adviser->recording->command.count, first = 0;

	if (!adviser->recording->emulated && count > 1 && !strcmp(words[1], "record")) {
		while (first < count && strcmp(words[first++], "--") != 0)
			continue;
	}
	if (count - first > COMMAND_MAX_WORDS)
		return;
	for (size_t i = first; i < count; i++)
		adviser->program = FORMAT(adviser, "%s %s", i > first ? adviser->program : "--",
					  quote(adviser, words[i]));
}

/* The recorded event, without the terms that start with one of @dropped, and with @added. */
static const char *event_option(struct adviser *adviser, const char *const *dropped,
				const char *added, const char *modifiers)
{
	const char *terms = added;

	for (const char *term = adviser->terms; *term; term += *term == ',') {
		size_t length = strcspn(term, ",");
		bool stays = length;

		for (const char *const *start = dropped; start && *start; start++)
			stays &= strncmp(term, *start, strlen(*start)) != 0;
		if (stays)
			terms = FORMAT(adviser, "%s%s%.*s", terms, *terms ? "," : "", (int)length,
				       term);
		term += length;
	}
	return FORMAT(adviser, "-e %s",
		      quote(adviser, FORMAT(adviser, EVENT_PREFIX "%s/%s", terms, modifiers)));
}

static const char *join(struct adviser *adviser, const char *left, const char *right)
{
	return FORMAT(adviser, "%s%s%s", left, *left && *right ? " " : "", right);
}

static bool maps_a_kernel(const struct recording *recording)
{
	vec_for_each(event, &recording->events)
		if (event->kind == EVENT_MAP && event->map.kind == MAP_KIND_KERNEL)
			return true;
	return false;
}

static const char *record_command(struct adviser *adviser, const char *options)
{
	const struct recording *recording = adviser->recording;
	const struct fragment *first = recording->fragments.items;
	const char *command = "sightline record";

	/* No file holds its filter, and without that the command would trace something else. */
	if (!adviser->program || adviser->accounting->breaks.pauses[PAUSE_FILTER])
		return NULL;
	/* Nor the files that an emulated system was given. */
	if (recording->emulated && maps_a_kernel(recording))
		return NULL;
	if (recording->emulated)
		command = join(adviser, command,
			       first->framing == FRAMING_RAW ? "--emulate --ete" : "--emulate");
	if (first->cpu == ID_UNKNOWN)
		command = join(adviser, command, "--per-thread");
	return FORMAT(adviser, "%s %s %s", command, options, adviser->program);
}

/* @event is NULL to keep the recorded one. Every new recording gets the larger buffer. */
static void suggest(struct adviser *adviser, const char *name, const char *event, const char *more,
		    const char *message)
{
	const char *rest = join(adviser, adviser->buffer, more);
	const char *all = join(
		adviser, event ? event : event_option(adviser, NULL, "", adviser->modifiers), rest);

	adviser->remedies[adviser->count++] = (struct sl_remedy){ name, message, event ? all : rest,
								  record_command(adviser, all) };
}

/* What the fragments that lost trace to a full buffer show. */
struct shortfall {
	uint64_t largest_bytes, longest_ns;
	bool is_untimed, is_framed;
};

static struct shortfall measure_shortfall(const struct recording *recording)
{
	struct shortfall shortfall = { 0 };

	vec_for_each(fragment, &recording->fragments) {
		shortfall.largest_bytes = MAX(shortfall.largest_bytes, fragment->size_bytes);
		shortfall.is_framed |= fragment->framing == FRAMING_FRAMES;
		if (!(BUFFER_FULL &
		      (REASON_BIT(fragment->lost_before) | REASON_BIT(fragment->lost_after))))
			continue;
		if (fragment->start_ns && fragment->start_ns < fragment->time_ns)
			shortfall.longest_ns =
				MAX(shortfall.longest_ns, fragment->time_ns - fragment->start_ns);
		else
			shortfall.is_untimed = true;
	}
	return shortfall;
}

static const char *buffer_option(struct adviser *adviser, uint64_t size_bytes)
{
	unsigned unit = size_bytes >> 30 ? 3 : size_bytes >> 20 ? 2 : 1;

	return FORMAT(adviser, "-m,%" PRIu64 "%c", size_bytes >> 10 * unit, "BKMG"[unit]);
}

static void suggest_buffer(struct adviser *adviser)
{
	bool emulated = adviser->recording->emulated;
	struct shortfall shortfall = measure_shortfall(adviser->recording);
	uint64_t limit_bytes = emulated ? EMULATED_MAX_BYTES : HARDWARE_MAX_BYTES;
	uint64_t wanted_bytes = MAX(LEAST_GROWTH * shortfall.largest_bytes,
				    TRACE_BYTES_PER_NS * shortfall.longest_ns);
	uint64_t size_bytes = emulated ? 4096 : HARDWARE_MIN_BYTES;
	const char *basis;

	if (emulated && shortfall.is_untimed) {
		wanted_bytes = limit_bytes;
		basis = "an emulated one takes only the memory that it fills";
	} else if (wanted_bytes > limit_bytes) {
		basis = "even this one may not hold it all, so trace less as well";
	} else if (shortfall.longest_ns) {
		basis = FORMAT(adviser,
			       "this one holds the longest run that lost trace, %.3f ms, at 1 GB/s",
			       (double)shortfall.longest_ns / 1e6);
	} else {
		basis = "the size is a guess, as the recording does not say how long the loss lasted";
	}
	while (size_bytes < MIN(wanted_bytes, limit_bytes))
		size_bytes *= 2;
	adviser->buffer = buffer_option(adviser, size_bytes);
	if (!emulated && shortfall.is_framed && shortfall.largest_bytes <= SRAM_MAX_BYTES &&
	    !strstr(adviser->terms, "etr"))
		suggest(adviser, "other_sink",
			event_option(adviser, (const char *[]){ "@", "sinkid", NULL }, "@tmc_etr0",
				     adviser->modifiers),
			"",
			"Records this small suggest an ETB or ETF, which -m cannot enlarge. Use an ETR, if `sightline doctor` shows one");
	suggest(adviser, "larger_buffer", NULL, "",
		FORMAT(adviser, "Record with a larger buffer; %s", basis));
}

static void suggest_leaner_trace(struct adviser *adviser)
{
	static const char *const costly[] = { "cycacc",		  "cc_threshold", "timestamp",
					      "branch_broadcast", "retstack",	  NULL };

	if (strcmp(adviser->terms, "retstack,timestamp=0") != 0)
		suggest(adviser, "leaner_trace",
			event_option(adviser, costly, "retstack,timestamp=0", adviser->modifiers),
			"",
			"No buffer cures an overflow. Send fewer bytes a branch: no cycle counts, timestamps or return addresses");
}

/* A filter for the code at @point, if a filter can name it; else NULL. */
static const char *filter_for(struct adviser *adviser, const struct sl_point *point)
{
	const struct sl_location *location = point->location;

	if (!location || point->address >> 63 || location->dso[0] != '/' ||
	    location->dso[1] == '/' || !only_has(location->dso, WORD_CHARACTERS "-+/"))
		return NULL;
	/* Stripped code's functions are named by address, and the recorder finds only symbols. */
	bool is_named = location->symbol && only_has(location->symbol, WORD_CHARACTERS) &&
			!symbol_is_address(location->symbol);

	return FORMAT(adviser, "--filter 'filter %s @ %s'", is_named ? location->symbol : "*",
		      location->dso);
}

static void suggest_less_code(struct adviser *adviser, const struct sl_losses *losses)
{
	const struct loss_accounting *accounting = adviser->accounting;
	const char *filter = NULL;

	if (accounting->user_branches && accounting->kernel_branches) {
		bool drops_kernel = accounting->kernel_branches <= accounting->user_branches;

		suggest(adviser, "one_level",
			event_option(adviser, NULL, "", drops_kernel ? "u" : "k"), "",
			FORMAT(adviser,
			       "Trace only user space (u) or only the kernel (k), which has %.0f%% of the branches kept",
			       100 * (double)accounting->kernel_branches /
				       (double)(accounting->kernel_branches +
						accounting->user_branches)));
	}
	for (size_t i = 0; !filter && i < losses->break_count; i++) {
		filter = filter_for(adviser, &losses->breaks[i]->before);
		if (!filter)
			filter = filter_for(adviser, &losses->breaks[i]->after);
	}
	if (filter && !accounting->breaks.pauses[PAUSE_FILTER])
		suggest(adviser, "filter", NULL, filter,
			"Trace only the code that matters to you, such as that beside the first loss");
}

static void suggest_recordings(struct adviser *adviser, const struct sl_losses *losses)
{
	uint64_t reasons = adviser->accounting->reasons;

	read_event(adviser);
	read_program(adviser);
	if (reasons & BUFFER_FULL)
		suggest_buffer(adviser);
	if (reasons & REASON_BIT(GAP_OVERFLOW))
		suggest_leaner_trace(adviser);
	if (reasons & (BUFFER_FULL | REASON_BIT(GAP_OVERFLOW)))
		suggest_less_code(adviser, losses);
	if (reasons & REASON_BIT(GAP_AMBIGUOUS) &&
	    !source_has_timestamps(adviser->recording->sources.items))
		suggest(adviser, "timestamps",
			event_option(adviser, (const char *[]){ "timestamp", NULL }, "timestamp",
				     adviser->modifiers),
			"", "Record timestamps, which tell what code an address held at the time");
}

bool remedies_suggest(struct arena *arena, const struct recording *recording,
		      const struct loss_accounting *accounting, struct sl_losses *losses)
{
	struct adviser adviser = {
		.arena = arena, .recording = recording, .accounting = accounting, .buffer = ""
	};
	const struct sl_remedy *kept;

	if (recording->kind == RECORDING_PERF)
		suggest_recordings(&adviser, losses);
	if ((accounting->reasons & CODE_ABSENT) && recording->kind != RECORDING_PERF)
		adviser.remedies[adviser.count++] = (struct sl_remedy){
			.name = "supply_code",
			.message =
				"The trace is there, but not its code. Read it again with the files that ran",
			.options = "--elf FILE@ADDRESS",
		};
	else if (accounting->reasons & CODE_ABSENT)
		adviser.remedies[adviser.count++] = (struct sl_remedy){
			.name = "supply_code",
			.message =
				"The trace is there, but not its code. Copy the files that the gaps name from the traced machine to a folder, and read the recording again",
			.options = "--code FOLDER",
		};
	kept = arena_copy(arena, adviser.remedies, sizeof(adviser.remedies));
	losses->remedies = kept ? result_list(arena, kept, adviser.count, sizeof(*kept)) : NULL;
	losses->remedy_count = adviser.count;
	return losses->remedies && !adviser.out_of_memory;
}

/* What `report` shows with --children, -g, --callers or --durations. */
#ifndef CLI_OUTPUT_CALL_GRAPH_H
#define CLI_OUTPUT_CALL_GRAPH_H

#include <sightline_stacks.h>

#include "job.h"

struct call_graph_settings {
	bool children, tree, inverted, callers, inlined, from_entry;
	/* An enum sl_measure. */
	unsigned durations;
	const char *percent_limit;
};

/* For a command's table of flags; @at is the offset of a struct call_graph_settings. */
#define CALL_GRAPH_AT(at, field) ((at) + offsetof(struct call_graph_settings, field))
/* clang-format off */
#define CALL_GRAPH_FLAGS(at)                                                                  \
	{ 0, "children", NULL, FLAG_SWITCH, CALL_GRAPH_AT(at, children),                      \
	  "add what each function called, and count its calls" },                             \
	{ 'g', "call-graph", NULL, FLAG_SWITCH, CALL_GRAPH_AT(at, tree),                      \
	  "show the tree of calls; `-g callee` inverts it" },                                 \
	{ 0, "callers", NULL, FLAG_SWITCH, CALL_GRAPH_AT(at, callers),                        \
	  "who called each of --symbols, from which line, and what it called" },              \
	{ 0, "percent-limit", "N", FLAG_TEXT, CALL_GRAPH_AT(at, percent_limit),               \
	  "with -g, leave out smaller branches; default 0.5 in text, else 0" },               \
	{ 0, "from-entry", NULL, FLAG_SWITCH, CALL_GRAPH_AT(at, from_entry),                  \
	  "with -g, start a stack at each entry to the kernel" },                             \
	{ 0, "inline", NULL, FLAG_SWITCH, CALL_GRAPH_AT(at, inlined),                         \
	  "give inlined functions frames of their own" },                                     \
	{ 0, "durations", "none|auto|instructions|cycles|time", FLAG_OPTIONAL_CHOICE,         \
	  CALL_GRAPH_AT(at, durations), "how long each function's calls took, and the slowest" }
/* clang-format on */

static inline bool call_graph_is_wanted(const struct call_graph_settings *settings)
{
	return settings->children || settings->tree || settings->callers || settings->inlined ||
	       settings->durations;
}

/* Takes out of @arguments the order that perf lets follow -g, which is otherwise a switch. */
void call_graph_take_order(char **arguments, struct call_graph_settings *settings);
enum status call_graph_check(const struct call_graph_settings *settings);
/* As the work of a job. Of @options it takes all but the size. */
struct sl_error *call_graph_report(struct job *job, const struct call_graph_settings *settings,
				   const struct sl_report_options *options);

/* As job_conclude(), with the JSON members of @stacks. */
void call_graph_conclude(struct job *job, const struct sl_stacks *stacks, enum ledger_shown shown);
const char *frame_kind_name(enum sl_frame_kind kind);
const char *measure_unit(const struct job *job, enum sl_measure measure);

#endif

/* What the terminal view can show. Each of these fills an empty page, from the profile alone. */
#ifndef CLI_TUI_PAGES_H
#define CLI_TUI_PAGES_H

#include "tui/page.h"
#include "tui/profile.h"

struct question {
	const struct profile *profile;
	const struct output_view *view;
	const struct scope *scope;
	/* What the page is about, and what its cursor is to be on. Either may be NULL. */
	const struct function *function, *selected;
	bool source_only;
	/* An empty OUT_MEMORY, to be left so. */
	struct out *text;
};

/* With the scope's @with_children, it needs the profile's callers. */
void show_functions(struct page *page, const struct question *question);
void show_threads(struct page *page, const struct question *question);
/* It needs the profile's callers. */
void show_callers(struct page *page, const struct question *question);
/* It needs the function's calls. */
void show_slow_calls(struct page *page, const struct question *question);
/* It needs the function's annotation. */
void show_annotation(struct page *page, const struct question *question);
void show_gaps(struct page *page, const struct question *question);
void show_help(struct page *page, const struct question *question);

/* Gives the page a title: @text, and the question's function and thread. */
void page_entitle(struct page *page, const struct question *question, const char *text);

/* What shares are of, as in `report`: cycles if they were traced. */
static inline uint64_t cost_of(const struct sl_ledger *ledger, uint64_t instructions,
			       uint64_t cycles)
{
	return ledger->has_cycles ? cycles : instructions;
}

static inline struct cell cell_share(enum cell_kind kind, const struct sl_ledger *ledger,
				     uint64_t instructions, uint64_t cycles)
{
	return cell_quotient(kind, cost_of(ledger, instructions, cycles),
			     cost_of(ledger, ledger->instructions, ledger->cycles));
}

#endif

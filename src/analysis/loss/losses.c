#include "analysis/loss/losses.h"

#include "analysis/loss/accounting.h"
#include "analysis/loss/remedies.h"
#include "api/results.h"
#include "engine/gaps.h"

static const struct pause_words {
	const char *name, *message;
} pause_kinds[PAUSE_KIND_COUNT] = {
	[PAUSE_FILTER] = { "filtered",
			   "tracing stopped after a branch and resumed later, as an address filter makes it; to see what ran between, widen --filter or leave it out" },
	[PAUSE_KERNEL] = { "kernel_excluded",
			   "tracing stopped at each entry to the kernel; to see what the kernel did, end the event with /uk (not for an emulated program)" },
	[PAUSE_USER] = { "user_excluded",
			 "tracing stopped at each return from the kernel; to see what programs did, end the event with /uk" },
};

/* In the trace, its holes look like a filter's. */
static const struct pause_words strobe = {
	"strobed",
	"tracing stopped and resumed as the event asks; to see what ran between, leave out its configuration or aux-action"
};

struct describer {
	struct arena *arena;
	struct debug *debug;
	uint32_t location_count;
	bool is_strobed;
};

static const struct pause_words *words_for(const struct describer *describer, enum pause_kind kind)
{
	return kind == PAUSE_FILTER && describer->is_strobed ? &strobe : &pause_kinds[kind];
}

static int compare_accounts(const void *left, const void *right)
{
	const struct account *a = left, *b = right;

	if (!a->thread || !b->thread)
		return COMPARE(a->cpu, b->cpu);
	if (a->losses != b->losses)
		return COMPARE(b->losses, a->losses);
	if (a->instructions != b->instructions)
		return COMPARE(b->instructions, a->instructions);
	return COMPARE(a->thread->index, b->thread->index);
}

static const char *name_reasons(struct arena *arena, uint64_t reasons)
{
	const char *text = "";

	for (unsigned reason = 0; text && reason < GAP_REASON_COUNT; reason++)
		if (reasons & REASON_BIT(reason))
			text = arena_format(arena, "%s%s%s", text, *text ? ", " : "",
					    gap_reason_name(reason));
	return text;
}

static void *list_accounts(struct arena *arena, account_list *accounts)
{
	struct sl_account *items = arena_alloc(arena, (accounts->count + 1) * sizeof(*items));

	if (!items)
		return NULL;
	vec_sort(accounts, compare_accounts);
	for (size_t i = 0; i < accounts->count; i++) {
		const struct account *account = &accounts->items[i];
		const struct thread *thread = account->thread;

		items[i] = (struct sl_account){ .cpu = account->cpu,
						.pid = thread ? thread->pid : SL_UNKNOWN,
						.tid = thread ? thread->tid : SL_UNKNOWN,
						.comm = thread ? thread->comm : NULL,
						.instructions = account->instructions,
						.losses = account->losses,
						.skipped_bytes = account->skipped_bytes,
						.skipped_branches = account->skipped_branches,
						.reasons = name_reasons(arena, account->reasons) };
		if (!items[i].reasons)
			return NULL;
	}
	return result_list(arena, items, accounts->count, sizeof(*items));
}

static struct sl_error *name_spot(struct describer *describer, const struct code_position *spot,
				  struct sl_point *ret)
{
	struct sl_location *location;
	struct sl_error *error;
	struct symbol symbol;

	if (!spot->code)
		return NULL;
	error = debug_symbol(describer->debug, spot->code, spot->offset, &symbol);
	if (error)
		return error;
	location = arena_alloc(describer->arena, sizeof(*location));
	if (!location)
		return error_no_memory();
	*location = (struct sl_location){
		.index = describer->location_count++,
		.dso = code_name(spot->code),
		.symbol = symbol.name,
		.symbol_offset = symbol.name ? spot->offset - symbol.start : 0,
	};
	*ret = (struct sl_point){ spot->address, location };
	return NULL;
}

static struct sl_error *describe_break(struct describer *describer, const struct flow_break *found,
				       struct sl_break *ret)
{
	struct sl_error *error;

	*ret = (struct sl_break){
		.reason = found->reason ? gap_reason_name(found->reason) :
					  words_for(describer, found->pause)->name,
		.cpu = found->cpu,
		.tid = found->thread ? found->thread->tid : SL_UNKNOWN,
		.file_offset = found->fragment->file_offset,
		.position = found->position,
		.earliest_ns = found->earliest_ns,
		.latest_ns = found->latest_ns,
		.dso = found->code ? code_name(found->code) : NULL,
	};
	error = name_spot(describer, &found->before, &ret->before);
	return error ? error : name_spot(describer, &found->after, &ret->after);
}

static struct sl_error *list_breaks(struct describer *describer,
				    const struct loss_accounting *accounting,
				    struct sl_losses *losses)
{
	struct arena *arena = describer->arena;
	struct sl_break *breaks =
		arena_alloc(arena, (accounting->breaks.list.count + 1) * sizeof(*breaks));
	struct sl_break *firsts = arena_alloc(arena, PAUSE_KIND_COUNT * sizeof(*firsts));
	struct sl_pause *pauses = arena_alloc(arena, PAUSE_KIND_COUNT * sizeof(*pauses));

	if (!breaks || !firsts || !pauses)
		return error_no_memory();
	vec_for_each(found, &accounting->breaks.list) {
		struct sl_break *place =
			found->reason ? &breaks[losses->break_count++] : &firsts[found->pause];
		struct sl_error *error = describe_break(describer, found, place);

		if (error)
			return error;
		if (!found->reason)
			pauses[losses->pause_count++] =
				(struct sl_pause){ words_for(describer, found->pause)->message,
						   accounting->breaks.pauses[found->pause], place };
	}
	for (unsigned reason = 0; reason < GAP_REASON_COUNT; reason++)
		losses->total_breaks += accounting->breaks.losses[reason];
	losses->breaks = result_list(arena, breaks, losses->break_count, sizeof(*breaks));
	losses->pauses = result_list(arena, pauses, losses->pause_count, sizeof(*pauses));
	return losses->breaks && losses->pauses ? NULL : error_no_memory();
}

struct sl_error *losses_describe(struct arena *arena, const struct run_options *options,
				 struct debug *debug, struct sl_losses *ret)
{
	struct describer describer = { .arena = arena,
				       .debug = debug,
				       .is_strobed =
					       recording_fact(options->recording, "strobed by") };
	struct loss_accounting accounting = { 0 };
	struct sl_error *error = loss_accounting_run(options, &accounting);

	if (!error)
		error = list_breaks(&describer, &accounting, ret);
	if (!error) {
		ret->cpus = list_accounts(arena, &accounting.cpus);
		ret->cpu_count = accounting.cpus.count;
		ret->threads = list_accounts(arena, &accounting.threads);
		ret->thread_count = accounting.threads.count;
		if (!ret->cpus || !ret->threads ||
		    !remedies_suggest(arena, options->recording, &accounting, ret))
			error = error_no_memory();
	}
	loss_accounting_deinit(&accounting);
	return error;
}

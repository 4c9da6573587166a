#include "analysis/loss/accounting.h"

#include "engine/driver.h"
#include "engine/stream_clock.h"

_Static_assert(GAP_REASON_COUNT <= 64, "a mask of reasons has 64 bits");

/* All zeros is empty. */
struct books {
	struct loss_accounting sums;
	struct map cpu_index, thread_index;
	/* Of one fragment, and by source in @flow_index. */
	VEC(struct flow) flows;
	struct map flow_index;
};

struct accountant {
	const struct recording *recording;
	/* The parts that have been joined. */
	struct books books;
};

/* What a part has made so far. */
struct loss_lane {
	struct books *books;
};

static void drop_flows(struct books *books)
{
	vec_for_each(flow, &books->flows)
		vec_deinit(&flow->breaks.list);
	vec_deinit(&books->flows);
	map_deinit(&books->flow_index);
	books->flow_index = (struct map){ 0 };
}

/* All but the sums. */
static void close_books(struct books *books)
{
	drop_flows(books);
	map_deinit(&books->cpu_index);
	map_deinit(&books->thread_index);
}

static void destroy_books(UNUSED void *context, void *output)
{
	struct books *books = output;

	if (!books)
		return;
	close_books(books);
	loss_accounting_deinit(&books->sums);
	free(books);
}

/* That of @model's source, which starts as a copy of it. NULL when memory runs out. */
static struct flow *find_flow(struct books *books, const struct flow *model)
{
	uint32_t index = map_get(&books->flow_index, (uintptr_t)model->source, 0);

	if (index != MAP_NONE)
		return &books->flows.items[index];
	index = (uint32_t)books->flows.count;
	return vec_push(&books->flows, *model) &&
			       map_put(&books->flow_index, (uintptr_t)model->source, 0, index) ?
		       &books->flows.items[index] :
		       NULL;
}

/* Adds @amount to the account of its owner. */
static bool credit(account_list *accounts, struct map *index, const struct account *amount)
{
	uint32_t at = map_get(index, (uintptr_t)amount->thread, (uint32_t)amount->cpu);
	struct account *account;

	if (at == MAP_NONE)
		return map_put(index, (uintptr_t)amount->thread, (uint32_t)amount->cpu,
			       (uint32_t)accounts->count) &&
		       vec_push(accounts, *amount);
	account = &accounts->items[at];
	account->instructions += amount->instructions;
	account->losses += amount->losses;
	account->skipped_bytes += amount->skipped_bytes;
	account->skipped_branches += amount->skipped_branches;
	account->reasons |= amount->reasons;
	return true;
}

/* What has run up since the last change of context. */
struct bill {
	struct account amount;
	uint64_t branches;
};

/* Empties @bill into the accounts of the flow's CPU and thread. */
static bool charge(struct books *books, const struct flow *flow, struct bill *bill)
{
	struct loss_accounting *sums = &books->sums;
	struct account of_cpu = bill->amount, of_thread = bill->amount;

	sums->kernel_branches += flow->in_kernel ? bill->branches : 0;
	sums->user_branches += flow->in_user ? bill->branches : 0;
	sums->reasons |= bill->amount.reasons;
	*bill = (struct bill){ 0 };
	if (!of_cpu.instructions && !of_cpu.reasons)
		return true;
	of_cpu.cpu = flow_cpu(flow);
	of_thread.cpu = ID_UNKNOWN;
	of_thread.thread = flow->thread;
	return credit(&sums->cpus, &books->cpu_index, &of_cpu) &&
	       credit(&sums->threads, &books->thread_index, &of_thread);
}

static void bill_mark(struct bill *bill, const struct fragment *fragment, const struct mark *mark)
{
	if (mark->kind == MARK_GAP) {
		bill->amount.losses += gap_is_a_break(fragment, mark);
		bill->amount.skipped_bytes +=
			mark->reason == GAP_UNKNOWN_PATH ? 0 : mark->gap.amount;
		bill->amount.reasons |= REASON_BIT(mark->reason);
	} else if (mark->kind == MARK_SKIPPED) {
		bill->branches += mark->skipped.count;
		bill->amount.skipped_branches += mark->skipped.count;
		bill->amount.reasons |= REASON_BIT(mark->reason);
	}
}

static bool read_tape(const struct recording *recording, struct books *books, struct flow *flow,
		      const struct tape *tape)
{
	struct bill bill = { 0 };

	tape_for_each_slice(slice, tape) {
		const struct mark *mark = slice.mark;
		struct stream_place ran = { 0 };

		stream_place_add_slice(&ran, tape, slice);
		bill.amount.instructions += ran.instructions;
		bill.branches += ran.blocks;
		if (ran.blocks)
			flow_run(flow, tape, slice);
		if (!mark)
			break;
		if (mark->kind == MARK_TIMESTAMP && mark->value)
			flow_set_time(flow, clock_to_ns(&recording->clock, mark->value));
		bill_mark(&bill, tape->fragment, mark);
		if ((mark->kind == MARK_CONTEXT && !charge(books, flow, &bill)) ||
		    !flow_mark(flow, mark))
			return false;
	}
	return charge(books, flow, &bill);
}

static struct sl_error *take_tape(void *context, void *state, const struct tape *tape)
{
	const struct accountant *accountant = context;
	struct loss_lane *lane = state;
	struct flow *flow;

	if (!lane->books && !(lane->books = calloc(1, sizeof(*lane->books))))
		return error_no_memory();
	flow = find_flow(lane->books,
			 &(struct flow){ .fragment = tape->fragment, .source = tape->source });
	return flow && read_tape(accountant->recording, lane->books, flow, tape) ?
		       NULL :
		       error_no_memory();
}

static struct sl_error *end_part(UNUSED void *context, void *state, void **output_ret)
{
	struct loss_lane *lane = state;

	*output_ret = lane->books;
	lane->books = NULL;
	return NULL;
}

static void deinit_lane(void *context, void *state)
{
	destroy_books(context, ((struct loss_lane *)state)->books);
}

static int compare_flows(const void *left, const void *right)
{
	const struct flow *a = left, *b = right;

	return COMPARE(a->source, b->source);
}

static bool end_fragment(struct books *books)
{
	bool ok = true;

	vec_sort(&books->flows, compare_flows);
	vec_for_each(flow, &books->flows)
		ok = ok && flow_end(flow, &books->sums.breaks);
	drop_flows(books);
	return ok;
}

static bool add_sums(struct books *books, const struct loss_accounting *part)
{
	struct loss_accounting *sums = &books->sums;
	bool ok = true;

	sums->reasons |= part->reasons;
	sums->user_branches += part->user_branches;
	sums->kernel_branches += part->kernel_branches;
	vec_for_each(account, &part->cpus)
		ok = ok && credit(&sums->cpus, &books->cpu_index, account);
	vec_for_each(account, &part->threads)
		ok = ok && credit(&sums->threads, &books->thread_index, account);
	return ok;
}

static bool add_flow(struct accountant *accountant, const struct part *part,
		     const struct flow *flow)
{
	size_t source = (size_t)(flow->source - accountant->recording->sources.items);
	struct flow model = flow_begin(flow->fragment, flow->source), *stream;
	struct books *books = &accountant->books;

	if (books->flows.count && books->flows.items->fragment != flow->fragment &&
	    !end_fragment(books))
		return false;
	stream = find_flow(books, &model);
	return stream && flow_append(stream, flow, part_position_base(part, source));
}

static struct sl_error *join(void *context, const struct part *part, void *output,
			     UNUSED bool *stop_ret)
{
	struct accountant *accountant = context;
	const struct books *books = output;
	bool ok = add_sums(&accountant->books, &books->sums);

	vec_for_each(flow, &books->flows)
		ok = ok && add_flow(accountant, part, flow);
	return ok ? NULL : error_no_memory();
}

struct sl_error *loss_accounting_run(const struct run_options *options, struct loss_accounting *ret)
{
	/* A break needs only a timestamp on either side, and shows only perf's time. */
	const struct consumer consumer = {
		.economies = trace_clock_of(options->recording, NULL) == TRACE_CLOCK_PERF ?
				     TAPE_FEW_TIMESTAMPS :
				     TAPE_NO_TIMESTAMPS,
		.cuts_fragments = true,
		.lane_bytes = sizeof(struct loss_lane),
		.tape = take_tape,
		.end_part = end_part,
		.destroy_output = destroy_books,
		.join = join,
		.deinit_lane = deinit_lane,
	};
	struct accountant accountant = { .recording = options->recording };
	struct drive drive = { .consumer = &consumer, .context = &accountant };
	struct sl_error *error = driver_run(options, &drive);

	if (!error && (!end_fragment(&accountant.books) ||
		       !ledger_close(&drive.ledger, options->recording, options->space)))
		error = error_no_memory();
	*ret = accountant.books.sums;
	vec_for_each(gap, &drive.ledger.gaps)
		ret->reasons |= REASON_BIT(gap->reason);
	ledger_deinit(&drive.ledger);
	close_books(&accountant.books);
	return error;
}

void loss_accounting_deinit(struct loss_accounting *accounting)
{
	vec_deinit(&accounting->cpus);
	vec_deinit(&accounting->threads);
	vec_deinit(&accounting->breaks.list);
}

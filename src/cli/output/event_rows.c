#include "output/event_rows.h"

/* Both tables start with these. */
enum {
	TYPE,
	CPU,
	TRACE_ID,
	COMM,
	PID,
	TID,
	SHARED_COLUMNS,
};

enum {
	START = SHARED_COLUMNS,
	END,
	INSTRUCTIONS,
	TAKEN,
	ISA,
	NUMBER,
	REASON,
	ADDRESS,
	DSO,
	SYMBOL,
	VALUE,
	STATE,
	TRACED,
	CONTEXT_ID,
	VMID,
	EXCEPTION_LEVEL,
	SECURITY,
	IS_64_BIT,
	NAME,
	RANGE_COLUMNS,
};

enum {
	KIND = SHARED_COLUMNS,
	FROM,
	FROM_DSO,
	FROM_SYMBOL,
	TO,
	TO_DSO,
	TO_SYMBOL,
	EXCEPTION_NUMBER,
	RETURN_ADDRESS,
	EXCEPTION_NAME,
	BRANCH_COLUMNS,
};

/* Both end with the time and the cycles, which have names if the trace has them. */
#define TIMING_COLUMNS 2

#define SHARED_NAMES                                                            \
	[TYPE].name = "type", [CPU].name = "cpu", [TRACE_ID].name = "trace_id", \
	[COMM].name = "comm", [PID].name = "pid", [TID].name = "tid"

static const struct column range_columns[RANGE_COLUMNS] = {
	SHARED_NAMES,
	[START].name = "start",
	[END].name = "end",
	[INSTRUCTIONS].name = "instructions",
	[TAKEN].name = "taken",
	[ISA].name = "isa",
	[NUMBER].name = "number",
	[REASON].name = "reason",
	[ADDRESS].name = "address",
	[DSO].name = "dso",
	[SYMBOL].name = "symbol",
	[VALUE].name = "value",
	[STATE].name = "state",
	[TRACED].name = "traced",
	[CONTEXT_ID].name = "context_id",
	[VMID].name = "vmid",
	[EXCEPTION_LEVEL].name = "exception_level",
	[SECURITY].name = "security",
	[NAME].name = "name",
	[IS_64_BIT].name = "is_64_bit",
};

static const struct column branch_columns[BRANCH_COLUMNS] = {
	SHARED_NAMES,
	[KIND].name = "kind",
	[FROM].name = "from",
	[FROM_DSO].name = "from_dso",
	[FROM_SYMBOL].name = "from_symbol",
	[TO].name = "to",
	[TO_DSO].name = "to_dso",
	[TO_SYMBOL].name = "to_symbol",
	[EXCEPTION_NUMBER].name = "number",
	[EXCEPTION_NAME].name = "name",
	[RETURN_ADDRESS].name = "return_address",
};

const char *event_type_name(enum sl_event_type type)
{
	static const char *const names[] = {
		[SL_EVENT_RANGE] = "range",
		[SL_EVENT_CONTEXT] = "context",
		[SL_EVENT_TRACE_ON] = "trace_on",
		[SL_EVENT_EXCEPTION] = "exception",
		[SL_EVENT_EXCEPTION_RETURN] = "exception_return",
		[SL_EVENT_TARGET] = "target",
		[SL_EVENT_TIMESTAMP] = "timestamp",
		[SL_EVENT_CYCLES] = "cycles",
		[SL_EVENT_UNIT_EVENT] = "event",
		[SL_EVENT_INSTRUMENTATION] = "instrumentation",
		[SL_EVENT_TRANSACTION] = "transaction",
		[SL_EVENT_GAP] = "gap",
		[SL_EVENT_BRANCH] = "branch",
		[SL_EVENT_TRACE_START] = "trace_start",
		[SL_EVENT_TRACE_END] = "trace_end",
	};

	return (size_t)type < COUNT_OF(names) ? names[type] : "other";
}

/* Fills @address, and the two cells at @names with the dso and the symbol. */
static void fill_point(struct sl_point point, struct cell *address, struct cell *names)
{
	const struct sl_location *location = point.location;

	*address = location ? cell_address(point.address) : cell_unknown();
	names[0] = cell_text(location ? location->dso : NULL);
	names[1] = cell_text(location ? location->symbol : NULL);
}

static struct cell known_if(bool known, struct cell cell)
{
	return known ? cell : cell_unknown();
}

static void fill_context(const struct sl_context *context, struct cell *cells)
{
	cells[TRACED] = cell_bool(context->traced);
	cells[CONTEXT_ID] = known_if(context->has_context_id, cell_id(context->context_id));
	cells[VMID] = known_if(context->has_vmid, cell_id(context->vmid));
	cells[EXCEPTION_LEVEL] = known_if(context->has_level, cell_id(context->exception_level));
	cells[SECURITY] = known_if(context->has_level, cell_text(context->security));
	cells[IS_64_BIT] = known_if(context->has_level, cell_bool(context->is_64_bit));
}

static void fill_range_row(const struct sl_event *event, struct cell *cells)
{
	switch (event->type) {
	case SL_EVENT_RANGE:
		fill_point(event->from, &cells[START], &cells[DSO]);
		cells[END] = cell_address(event->end);
		cells[INSTRUCTIONS] = cell_count(event->value);
		cells[TAKEN] = cell_bool(event->flags & SL_FLAG_TAKEN);
		cells[ISA] = cell_text(event->name);
		break;
	case SL_EVENT_CONTEXT:
		fill_context(event->context, cells);
		break;
	case SL_EVENT_EXCEPTION:
		cells[NUMBER] = cell_count(event->value);
		cells[NAME] = cell_text(event->name);
		fill_point(event->from, &cells[ADDRESS], &cells[DSO]);
		break;
	case SL_EVENT_GAP:
		cells[REASON] = cell_text(event->name);
		fill_point(event->from, &cells[ADDRESS], &cells[DSO]);
		break;
	case SL_EVENT_TARGET:
		fill_point(event->from, &cells[VALUE], &cells[DSO]);
		break;
	case SL_EVENT_TRACE_ON:
	case SL_EVENT_EXCEPTION_RETURN:
		break;
	default:
		cells[VALUE] = cell_count(event->value);
		if (event->name)
			cells[STATE] = cell_text(event->name);
		break;
	}
}

static const char *branch_kind(uint32_t flags)
{
	if (flags & SL_FLAG_EXCEPTION_RETURN)
		return "exception_return";
	if (flags & SL_FLAG_CALL)
		return "call";
	if (flags & SL_FLAG_RETURN)
		return "return";
	return flags & SL_FLAG_CONDITIONAL ? "conditional" : "jump";
}

static void fill_branch_row(const struct sl_event *event, struct cell *cells)
{
	fill_point(event->from, &cells[FROM], &cells[FROM_DSO]);
	fill_point(event->to, &cells[TO], &cells[TO_DSO]);
	if ((event->flags & SL_FLAG_BRANCH) && (event->flags & SL_FLAG_TAKEN))
		cells[KIND] = cell_text(branch_kind(event->flags));
	if (event->type == SL_EVENT_EXCEPTION) {
		/* 0 stands for none, unless a jump to address 0 is what faulted. */
		bool returns = event->end || (event->from.location && !event->from.address);

		cells[EXCEPTION_NUMBER] = cell_count(event->value);
		cells[EXCEPTION_NAME] = cell_text(event->name);
		cells[RETURN_ADDRESS] = known_if(returns, cell_address(event->end));
	}
}

void event_rows_begin(struct output_view *view, struct event_rows *rows, bool ranges,
		      const struct sl_timing *timing)
{
	size_t count = ranges ? RANGE_COLUMNS : BRANCH_COLUMNS;

	*rows = (struct event_rows){ .ranges = ranges };
	memcpy(rows->columns, ranges ? range_columns : branch_columns,
	       count * sizeof(struct column));
	if (timing->clock != SL_CLOCK_NONE)
		rows->columns[count].name =
			timing->clock == SL_CLOCK_PERF ? "time_ns" : "time_ticks";
	if (timing->has_cycles)
		rows->columns[count + 1].name = "cycles";
	rows->table = (struct table){ .name = "rows",
				      .columns = rows->columns,
				      .column_count = count + TIMING_COLUMNS };
	table_begin(view, &rows->table);
}

void event_rows_write(struct output_view *view, const struct event_rows *rows, size_t row,
		      const struct sl_event *event)
{
	const struct sl_context *context = event->context;
	struct cell cells[RANGE_COLUMNS + TIMING_COLUMNS] = {
		[TYPE] = cell_text(event_type_name(event->type)),
		[CPU] = cell_id(context->cpu),
		[TRACE_ID] = cell_id(context->trace_id),
		[COMM] = cell_text(context->comm),
		[PID] = cell_id(context->pid),
		[TID] = cell_id(context->tid),
	};
	struct cell *timing = cells + rows->table.column_count - TIMING_COLUMNS;

	(rows->ranges ? fill_range_row : fill_branch_row)(event, cells);
	timing[0] = known_if(event->time, cell_count(event->time));
	if (!rows->ranges || event->type == SL_EVENT_RANGE)
		timing[1] = cell_count(event->cycles);
	table_row(view, &rows->table, row, cells);
}

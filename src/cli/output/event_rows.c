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
	RANGE_TIME,
	RANGE_CYCLES,
	SYMOFF,
	SRCLINE,
	CODE,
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
	BRANCH_TIME,
	BRANCH_CYCLES,
	FROM_SYMOFF,
	TO_SYMOFF,
	FROM_SRCLINE,
	TO_SRCLINE,
	INSN,
	DISASM,
	SRCCODE,
	BRANCH_COLUMNS,
};

struct event_column {
	const char *name;
	/* It is there if all of @needs are chosen, and one of @any unless that is 0. */
	unsigned needs, any;
};

#define SHARED_NAMES                                                                  \
	[TYPE] = { "type" }, [CPU] = { "cpu", FIELD_CPU },                            \
	[TRACE_ID] = { "trace_id", FIELD_TRACE_ID }, [COMM] = { "comm", FIELD_COMM }, \
	[PID] = { "pid", FIELD_PID }, [TID] = { "tid", FIELD_TID }

static const struct event_column range_columns[RANGE_COLUMNS] = {
	SHARED_NAMES,
	[START] = { "start", FIELD_IP },
	[END] = { "end", FIELD_IP },
	[INSTRUCTIONS] = { "instructions" },
	[TAKEN] = { "taken" },
	[ISA] = { "isa" },
	[NUMBER] = { "number" },
	[REASON] = { "reason" },
	[ADDRESS] = { "address", FIELD_IP },
	[DSO] = { "dso", FIELD_DSO },
	[SYMBOL] = { "symbol", FIELD_SYM },
	[VALUE] = { "value" },
	[STATE] = { "state" },
	[TRACED] = { "traced" },
	[CONTEXT_ID] = { "context_id" },
	[VMID] = { "vmid" },
	[EXCEPTION_LEVEL] = { "exception_level" },
	[SECURITY] = { "security" },
	[IS_64_BIT] = { "is_64_bit" },
	[NAME] = { "name", FIELD_NAME },
	[RANGE_TIME] = { "time_ns", FIELD_TIME },
	[RANGE_CYCLES] = { "cycles", FIELD_CYCLES },
	[SYMOFF] = { "symoff", FIELD_SYMOFF },
	[SRCLINE] = { "srcline", FIELD_SRCLINE },
	[CODE] = { "code", 0, FIELDS_OF_INSTRUCTIONS },
};

static const struct event_column branch_columns[BRANCH_COLUMNS] = {
	SHARED_NAMES,
	[KIND] = { "kind", FIELD_FLAGS },
	[FROM] = { "from", FIELD_IP },
	[FROM_DSO] = { "from_dso", FIELD_DSO | FIELD_ORIGIN },
	[FROM_SYMBOL] = { "from_symbol", FIELD_SYM | FIELD_ORIGIN },
	[TO] = { "to", FIELD_ADDR },
	[TO_DSO] = { "to_dso", FIELD_DSO | FIELD_ADDR },
	[TO_SYMBOL] = { "to_symbol", FIELD_SYM | FIELD_ADDR },
	[EXCEPTION_NUMBER] = { "number", FIELD_NAME },
	[RETURN_ADDRESS] = { "return_address", FIELD_IP },
	[EXCEPTION_NAME] = { "name", FIELD_NAME },
	[BRANCH_TIME] = { "time_ns", FIELD_TIME },
	[BRANCH_CYCLES] = { "cycles", FIELD_CYCLES },
	[FROM_SYMOFF] = { "from_symoff", FIELD_SYMOFF | FIELD_ORIGIN },
	[TO_SYMOFF] = { "to_symoff", FIELD_SYMOFF | FIELD_ADDR },
	[FROM_SRCLINE] = { "from_srcline", FIELD_SRCLINE | FIELD_ORIGIN },
	[TO_SRCLINE] = { "to_srcline", FIELD_SRCLINE | FIELD_ADDR },
	[INSN] = { "insn", FIELD_INSN },
	[DISASM] = { "disasm", FIELD_DISASM },
	[SRCCODE] = { "srccode", FIELD_SRCCODE },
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

static struct cell symoff_of(const struct sl_location *location)
{
	return location && location->symbol ? cell_count(location->symbol_offset) : cell_unknown();
}

static void fill_range_code(const struct event_code *code, const struct code_text *text,
			    const struct sl_event *event, struct cell *cells)
{
	if (cells[DSO].kind == CELL_ABSENT)
		return;
	cells[SYMOFF] = symoff_of(event->from.location);
	cells[SRCLINE] = cell_text(text->srcline);
	if (event->type != SL_EVENT_RANGE)
		return;
	cells[CODE] = cell_text(text->listed);
	if (text->listed && code->view->format == FORMAT_JSON)
		cells[CODE].kind = CELL_LITERAL;
}

static void fill_branch_code(const struct code_text *text, const struct sl_event *event,
			     struct cell *cells)
{
	cells[FROM_SYMOFF] = symoff_of(event->from.location);
	cells[TO_SYMOFF] = symoff_of(event->to.location);
	cells[FROM_SRCLINE] = cell_text(text->srcline);
	cells[INSN] = cell_text(text->insn);
	cells[DISASM] = cell_text(text->disasm);
	cells[SRCCODE] = cell_text(text->srccode);
}

void event_rows_init(struct event_rows *rows, bool ranges, unsigned fields,
		     const struct sl_timing *timing)
{
	const struct event_column *all = ranges ? range_columns : branch_columns;
	struct column *time = &rows->columns[ranges ? RANGE_TIME : BRANCH_TIME];

	*rows = (struct event_rows){ .table = { .name = "rows",
						.columns = rows->columns,
						.column_count =
							ranges ? RANGE_COLUMNS : BRANCH_COLUMNS } };
	fields &= ~(timing->clock == SL_CLOCK_NONE ? FIELD_TIME : 0) &
		  ~(timing->has_cycles ? 0 : FIELD_CYCLES);
	for (size_t i = 0; i < rows->table.column_count; i++)
		if ((fields & all[i].needs) == all[i].needs &&
		    (!all[i].any || (fields & all[i].any)))
			rows->columns[i].name = all[i].name;
	if (time->name && timing->clock != SL_CLOCK_PERF)
		time->name = "time_ticks";
}

static void write_row(struct output_view *view, const struct event_rows *rows,
		      struct event_code *code, const struct sl_listing_part *part,
		      const struct sl_listing_row *row)
{
	static const struct code_text none = { 0 };
	const struct code_text *text =
		event_code_details(code->fields) ? event_code_from(code, part, row) : &none;
	const struct sl_event *event = sl_listing_event(part, row);
	const struct sl_context *context = event->context;
	struct cell cells[RANGE_COLUMNS] = {
		[TYPE] = cell_text(event_type_name(event->type)),
		[CPU] = cell_id(context->cpu),
		[TRACE_ID] = cell_id(context->trace_id),
		[COMM] = cell_text(context->comm),
		[PID] = cell_id(context->pid),
		[TID] = cell_id(context->tid),
	};

	cells[code->ranges ? RANGE_TIME : BRANCH_TIME] =
		known_if(event->time, cell_count(event->time));
	if (code->ranges) {
		fill_range_row(event, cells);
		fill_range_code(code, text, event, cells);
		if (event->type == SL_EVENT_RANGE)
			cells[RANGE_CYCLES] = cell_count(event->cycles);
	} else {
		fill_branch_row(event, cells);
		fill_branch_code(text, event, cells);
		cells[BRANCH_CYCLES] = cell_count(event->cycles);
		if (rows->columns[TO_SRCLINE].name)
			cells[TO_SRCLINE] = cell_text(event_code_to(code, part, row));
	}
	table_row(view, &rows->table, part->first_row + (size_t)(row - part->rows), cells);
}

void event_rows_write(struct output_view *view, const struct event_rows *rows,
		      struct event_code *code, const struct sl_listing_part *part)
{
	for (size_t i = 0; i < part->row_count; i++)
		write_row(view, rows, code, part, &part->rows[i]);
}

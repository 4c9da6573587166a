#include <sightline_probes.h>
#include <unistd.h>

#include "output/escape.h"
#include "output/ledger.h"
#include "output/table.h"

#define NO_PID UINT64_MAX

struct settings {
	uint64_t pid;
	bool definitions;
};

static const struct flag flags[] = {
	{ 'p', "pid", "PID", FLAG_NUMBER, offsetof(struct settings, pid),
	  "a running program and its libraries, instead of FILE" },
	{ 0, "definitions", NULL, FLAG_SWITCH, offsetof(struct settings, definitions),
	  "print lines for the kernel's uprobe_events" },
	{ 0 },
};

enum {
	PROVIDER,
	NAME,
	ADDRESS,
	SEMAPHORE,
	SYMBOL,
	SRCLINE,
	DSO,
	DEFINITION,
	ARGS,
	COLUMN_COUNT
};

struct listing {
	const struct sl_probes *probes;
	bool as_json;
	/* What the current row's last cell points to. */
	struct table *arguments;
	struct out *specs;
};

static void fill_argument(const void *context, size_t row, struct cell *cells)
{
	const struct sl_probe_site *site = context;
	const struct sl_probe_argument *argument = site->arguments[row];

	cells[0] = cell_text(argument->spec);
	cells[1] = cell_count(argument->size_bytes);
	cells[2] = cell_bool(argument->is_signed);
	cells[3] = cell_bool(argument->is_float);
	cells[4] = cell_text(argument->problem);
}

static struct cell arguments_cell(const struct listing *listing, const struct sl_probe_site *site)
{
	static const struct column columns[] = {
		{ .name = "spec" },  { .name = "size" },	{ .name = "signed" },
		{ .name = "float" }, { .name = "unavailable" },
	};

	if (listing->as_json) {
		*listing->arguments = (struct table){ .columns = columns,
						      .column_count = COUNT_OF(columns),
						      .row_count = site->argument_count,
						      .fill = fill_argument,
						      .context = site };
		return (struct cell){ .kind = CELL_TABLE, .table = listing->arguments };
	}
	for (size_t i = 0; i < site->argument_count; i++)
		out_format(listing->specs, "%s%s", i ? " " : "", site->arguments[i]->spec);
	return cell_text(out_take(listing->specs));
}

static void fill_site(const void *context, size_t row, struct cell *cells)
{
	const struct listing *listing = context;
	const struct sl_probe_site *site = listing->probes->sites[row];

	cells[PROVIDER] = cell_text(site->provider);
	cells[NAME] = cell_text(site->name);
	cells[ADDRESS] = cell_address(site->address);
	cells[SEMAPHORE] = site->semaphore ? cell_address(site->semaphore) : cell_unknown();
	cells[SYMBOL] = cell_text(site->symbol);
	cells[SRCLINE] = cell_text(site->srcline);
	cells[DSO] = cell_text(site->dso);
	cells[DEFINITION] = cell_text(site->definition);
	cells[ARGS] = arguments_cell(listing, site);
}

static void write_table(struct output_view *view, const struct sl_probes *probes,
			const struct settings *settings)
{
	const struct column columns[COLUMN_COUNT] = {
		[PROVIDER] = { "provider", "Provider", STYLE_PLAIN, NULL },
		[NAME] = { "name", "Name", STYLE_SYMBOL, NULL },
		[ADDRESS] = { "address", "Address", STYLE_PLAIN, NULL },
		[SEMAPHORE] = { "semaphore", "Semaphore", STYLE_PLAIN, "-" },
		[SYMBOL] = { "symbol", "Function", STYLE_PLAIN, "-" },
		[SRCLINE] = { "srcline", "Source", STYLE_PATH, "-" },
		[DSO] = { "dso", settings->pid == NO_PID ? NULL : "File", STYLE_PATH, NULL },
		[DEFINITION] = { .name = settings->definitions ? "definition" : NULL },
		[ARGS] = { "args", "Arguments", STYLE_PLAIN, NULL },
	};
	struct table arguments;
	struct out specs = { .fd = OUT_MEMORY };
	struct listing listing = { probes, view->format == FORMAT_JSON, &arguments, &specs };

	table_write(view, &(struct table){ .name = "rows",
					   .columns = columns,
					   .column_count = COLUMN_COUNT,
					   .row_count = view_rows(view, probes->site_count),
					   .fill = fill_site,
					   .context = &listing });
	out_deinit(&specs);
}

static void write_unavailable(struct output_view *view, const struct sl_probe_site *site)
{
	struct out line = { .fd = OUT_MEMORY };

	for (size_t i = 0; i < site->argument_count; i++) {
		if (!site->arguments[i]->problem)
			continue;
		out_format(&line, "%s:%s arg%zu (%s) is unavailable: %s", site->provider,
			   site->name, i + 1, site->arguments[i]->spec,
			   site->arguments[i]->problem);
		style_text(view, &view->out, STYLE_WARNING, out_take(&line));
		out_char(&view->out, '\n');
	}
	out_deinit(&line);
}

static enum status show(struct output_view *view, const struct sl_probes *probes,
			const struct settings *settings)
{
	struct out notes = { .fd = STDERR_FILENO };
	bool as_text = view->format == FORMAT_TEXT;

	view_open(view);
	if (!as_text || !settings->definitions)
		write_table(view, probes, settings);
	for (size_t i = 0; as_text && i < view_rows(view, probes->site_count); i++) {
		if (!settings->definitions) {
			write_unavailable(view, probes->sites[i]);
			continue;
		}
		escape_terminal(&view->out, probes->sites[i]->definition);
		out_char(&view->out, '\n');
	}
	if (view->format == FORMAT_JSON)
		ledger_write_json(view, probes->ledger);
	view_complete(view);
	enum status status = view_close(view);

	ledger_note_gaps(&notes, probes->ledger);
	out_deinit(&notes);
	return status;
}

static enum status list(struct output_view *view, const struct settings *settings, const char *path)
{
	struct sl_probes *probes = NULL;
	enum status status = check(path ? sl_probes_of_file(path, &probes) :
					  sl_probes_of_process((int32_t)settings->pid, &probes));

	if (!status)
		status = show(view, probes, settings);
	if (!status && !probes->site_count && probes->ledger->gap_count)
		status = STATUS_FAILED;
	else if (!status && !probes->site_count)
		status = complain(
			STATUS_DONE,
			"%s has no SDT probes; they come from <sys/sdt.h>, often behind a build option such as --enable-dtrace",
			path ? path : "the process");
	sl_probes_destroy(probes);
	return status;
}

static enum status run(const struct command *command, char **arguments)
{
	struct settings settings = { .pid = NO_PID };
	struct output_view view = VIEW_DEFAULTS;
	struct words files = { 0 };
	const struct flag_group groups[] = { { "Options", flags, &settings },
					     { "Output", view_flags, &view },
					     { 0 } };
	enum status status = flags_parse(command, groups, arguments, &files);

	if (!status && files.count + (settings.pid != NO_PID) != 1)
		status = complain(STATUS_USAGE, "name one program or library, or use -p PID");
	if (!status && !files.count && settings.pid > INT32_MAX)
		status = complain(STATUS_USAGE, "-p takes the id of a process");
	if (!status)
		status = list(&view, &settings, files.count ? files.items[0] : NULL);
	free(files.items);
	return status;
}

const struct command probes_command = {
	.name = "probes",
	.summary = "which SDT probes does this binary have?",
	.operands = "FILE",
	.examples = "  sightline probes /usr/bin/python3\n"
		    "  sightline probes -p 4242 --definitions\n",
	.run = run,
};

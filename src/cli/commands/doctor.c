#include <sightline_doctor.h>

#include "output/escape.h"
#include "output/table.h"

#define SEVERITY_WIDTH 9
#define TOPIC_WIDTH 17

static const struct flag doctor_flags[] = {
	{ 0, "root", "DIR", FLAG_TEXT, offsetof(struct sl_diagnosis_options, system_root),
	  "read /sys, /proc and /boot under DIR" },
	{ 0 },
};

static const struct {
	const char *name;
	enum style style;
} severities[] = {
	[SL_SEVERITY_OK] = { "ok", STYLE_GOOD },
	[SL_SEVERITY_NOTE] = { "note", STYLE_FAINT },
	[SL_SEVERITY_WARNING] = { "warning", STYLE_WARNING },
	[SL_SEVERITY_PROBLEM] = { "problem", STYLE_BAD },
};

static const struct column finding_columns[] = {
	{ .name = "topic" },   { .name = "name" }, { .name = "severity" },
	{ .name = "message" }, { .name = "fix" },
};

static void fill_finding(const void *diagnosis, size_t row, struct cell *cells)
{
	const struct sl_finding *finding = ((const struct sl_diagnosis *)diagnosis)->findings[row];

	cells[0] = cell_text(finding->topic);
	cells[1] = cell_text(finding->name);
	cells[2] = cell_text(severities[finding->severity].name);
	cells[3] = cell_text(finding->message);
	cells[4] = cell_text(finding->fix);
}

static const struct column cpu_columns[] = {
	{ "cpu", "cpu", STYLE_PLAIN, NULL },
	{ "protocol", "protocol", STYLE_PLAIN, NULL },
	{ "features", "features", STYLE_PLAIN, NULL },
	{ "filter_ranges", "filter ranges", STYLE_PLAIN, NULL },
	{ "path", "path to the best sink", STYLE_PATH, "none" },
	{ .name = "unit" },
	{ .name = "sink" },
};

static void fill_cpu(const void *diagnosis, size_t row, struct cell *cells)
{
	const struct sl_traced_cpu *cpu = ((const struct sl_diagnosis *)diagnosis)->cpus[row];

	cells[0] = cell_id(cpu->cpu);
	cells[1] = cell_text(cpu->protocol);
	cells[2] = cell_text(cpu->features);
	cells[3] = cell_count(cpu->filter_ranges);
	cells[4] = cell_text(cpu->path);
	cells[5] = cell_text(cpu->unit);
	cells[6] = cell_text(cpu->sink);
}

static const struct column method_columns[] = {
	{ "name", "method", STYLE_PLAIN, NULL },
	{ "works", "works", STYLE_PLAIN, NULL },
	{ "command", "command", STYLE_PLAIN, NULL },
};

static void fill_method(const void *diagnosis, size_t row, struct cell *cells)
{
	const struct sl_method *method = ((const struct sl_diagnosis *)diagnosis)->methods[row];

	cells[0] = cell_text(method->name);
	cells[1] = cell_bool(method->works);
	cells[2] = cell_text(method->command);
}

static void write_verdict(struct output_view *view, const struct sl_diagnosis *diagnosis)
{
	bool can_trace = false;
	size_t others = 0;

	for (size_t i = 0; i < diagnosis->method_count; i++)
		if (strcmp(diagnosis->methods[i]->name, "coresight") == 0)
			can_trace = diagnosis->methods[i]->works;
	style_text(view, &view->out, can_trace ? STYLE_GOOD : STYLE_BAD,
		   can_trace		? "This machine can trace with CoreSight." :
		   diagnosis->cpu_count ? "This machine has CoreSight, but cannot trace as it is." :
					  "This machine shows no CoreSight trace unit.");
	for (size_t i = 0; !can_trace && i < diagnosis->method_count; i++)
		if (diagnosis->methods[i]->works)
			out_format(&view->out, "%s %s", others++ ? "," : " What works here:",
				   diagnosis->methods[i]->name);
	out_text(&view->out, others ? ".\n" : "\n");
	if (!can_trace)
		out_text(&view->out,
			 "Reading a recording that was made elsewhere needs none of this.\n");
}

static void write_finding(struct output_view *view, const struct sl_finding *finding)
{
	const char *severity = severities[finding->severity].name;
	struct out *out = &view->out;

	out_spaces(out, 2);
	style_text(view, out, severities[finding->severity].style, severity);
	out_spaces(out, SEVERITY_WIDTH - strlen(severity));
	out_format(out, "%-*s", TOPIC_WIDTH, finding->topic);
	escape_terminal(out, finding->message);
	out_char(out, '\n');
	if (!finding->fix)
		return;
	out_spaces(out, 2 + SEVERITY_WIDTH + TOPIC_WIDTH);
	style_text(view, out, STYLE_HEADING, "fix: ");
	escape_terminal(out, finding->fix);
	out_char(out, '\n');
}

static void write_diagnosis(struct output_view *view, const struct sl_diagnosis *diagnosis)
{
	if (view->format == FORMAT_TEXT) {
		write_verdict(view, diagnosis);
		view_title(view, "Findings");
		for (size_t i = 0; i < diagnosis->finding_count; i++)
			write_finding(view, diagnosis->findings[i]);
	} else {
		table_section(view, diagnosis, NULL,
			      (struct table){ "rows", COLUMNS(finding_columns),
					      .row_count = diagnosis->finding_count,
					      .fill = fill_finding });
	}
	table_section(view, diagnosis, "Trace units",
		      (struct table){ "cpus", COLUMNS(cpu_columns),
				      .row_count = view_rows(view, diagnosis->cpu_count),
				      .fill = fill_cpu });
	table_section(view, diagnosis, "Ways to record",
		      (struct table){ "methods", COLUMNS(method_columns),
				      .row_count = diagnosis->method_count, .fill = fill_method });
	view_complete(view);
}

static enum status run(const struct command *command, char **arguments)
{
	struct sl_diagnosis_options options = { .size = sizeof(options) };
	struct output_view view = VIEW_DEFAULTS;
	const struct flag_group groups[] = {
		{ "Options", doctor_flags, &options },
		{ "Output", view_flags, &view },
		{ 0 },
	};
	struct sl_diagnosis *diagnosis = NULL;
	enum status status = flags_parse(command, groups, arguments, NULL);

	if (!status)
		status = check(sl_diagnosis_create(&options, &diagnosis));
	if (status || !diagnosis)
		return status;
	view_open(&view);
	write_diagnosis(&view, diagnosis);
	sl_diagnosis_destroy(diagnosis);
	return view_close(&view);
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "can this machine trace, and if not, what do I change?",
	.examples = "  sightline doctor\n"
		    "  sudo sightline doctor --format json\n",
	.run = run,
};

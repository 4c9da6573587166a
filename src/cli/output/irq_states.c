#include "output/irq_states.h"

#include <inttypes.h>

static void write_json(struct output_view *view, const struct sl_irq_states *states)
{
	view_member(view, "irq_states");
	out_format(&view->out,
		   "{\"on_instructions\": %" PRIu64 ", \"off_instructions\": %" PRIu64
		   ", \"unknown_instructions\": %" PRIu64 ", \"refuted_regions\": %" PRIu64
		   ", \"priority_masking\": %s}",
		   states->on_instructions, states->off_instructions, states->unknown_instructions,
		   states->refuted_regions, states->priority_masking ? "true" : "false");
}

static void write_part(struct out *out, const char *before, uint64_t part, uint64_t whole)
{
	out_text(out, before);
	out_grouped(out, part);
	out_text(out, " (");
	out_fixed(out, 100 * (double)part / (double)whole, 2);
	out_text(out, "%)");
}

static void write_lines(struct out *out, const char *prefix, const struct sl_irq_states *states)
{
	uint64_t known = states->on_instructions + states->off_instructions;
	uint64_t all = known + states->unknown_instructions;

	out_text(out, prefix);
	if (!all) {
		out_text(
			out,
			"no kernel instruction was decoded; record with -e cs_etm//k, and supply the kernel's code\n");
		return;
	}
	out_text(out, "of ");
	out_grouped(out, all);
	write_part(out, " kernel instructions, interrupts were off for ", states->off_instructions,
		   all);
	write_part(out, " and unknown for ", states->unknown_instructions, all);
	out_text(out, states->priority_masking ? "; the kernel masks by priority\n" : "\n");
	if (!known)
		out_format(
			out,
			"%sthe state shows only in AArch64 code that masks, unmasks or takes an exception\n",
			prefix);
	if (states->refuted_regions)
		out_format(
			out,
			"%s%" PRIu64
			" region%s counted as unknown, since an interrupt came inside; if the code is not what ran, record with --kcore\n",
			prefix, states->refuted_regions,
			states->refuted_regions == 1 ? " is" : "s are");
}

void irq_states_write(struct job *job, const struct sl_irq_states *states)
{
	if (job->view.format == FORMAT_TEXT)
		write_lines(&job->view.out, "", states);
	else if (job->view.format == FORMAT_JSON)
		write_json(&job->view, states);
	else
		write_lines(&job->notes, "sightline: ", states);
}

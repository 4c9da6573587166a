#include "output/data_counts.h"

enum count_column {
	COUNT_SHARE,
	COUNT_SAMPLES,
	COUNT_READS,
	COUNT_WRITES,
	COUNT_SHARED_WRITES,
	COUNT_LATENCY,
	COUNT_MEAN_LATENCY,
	COUNT_MAX_LATENCY,
	COUNT_L1_MISSES,
	COUNT_TLB_MISSES,
	COUNT_BY_ADDRESS,
	COUNT_BY_REGISTERS,
	COUNT_BY_INSTRUCTION,
};

_Static_assert(COUNT_BY_INSTRUCTION + 1 == COUNT_COLUMNS, "the header has their number");

static struct column column_if(bool measured, const char *name, const char *heading)
{
	return measured ? (struct column){ name, heading, STYLE_PLAIN, "-" } : (struct column){ 0 };
}

void count_columns(const struct sl_data *data, struct column *ret)
{
	const struct sl_data_counts *total = data->total;
	bool sampled = data->ledger->sampled, timed = total->timed_samples;
	bool directed = total->reads || total->writes;

	ret[COUNT_SHARE] = column_if(true, "share", "share");
	ret[COUNT_SAMPLES] = column_if(true, "samples", sampled ? "samples" : "accesses");
	ret[COUNT_READS] = column_if(true, "reads", directed ? "reads" : NULL);
	ret[COUNT_WRITES] = column_if(true, "writes", directed ? "writes" : NULL);
	ret[COUNT_SHARED_WRITES] =
		column_if(sampled, "shared_writes", total->shared_writes ? "shared" : NULL);
	ret[COUNT_LATENCY] = column_if(timed, "latency_cycles", NULL);
	ret[COUNT_MEAN_LATENCY] = column_if(timed, "mean_latency_cycles", "mean latency");
	ret[COUNT_MAX_LATENCY] = column_if(timed, "max_latency_cycles", "max");
	ret[COUNT_L1_MISSES] = column_if(data->has_l1_misses, "l1_misses", "L1 misses");
	ret[COUNT_TLB_MISSES] = column_if(data->has_tlb_misses, "tlb_misses", "TLB misses");
	ret[COUNT_BY_ADDRESS] = column_if(true, "by_address", NULL);
	ret[COUNT_BY_REGISTERS] = column_if(true, "by_registers", NULL);
	ret[COUNT_BY_INSTRUCTION] = column_if(true, "by_instruction", NULL);
}

void count_cells(const struct sl_data_counts *counts, const struct sl_data_counts *whole,
		 struct cell *ret)
{
	ret[COUNT_SHARE] =
		whole->latency_cycles ?
			cell_quotient(CELL_SHARE, counts->latency_cycles, whole->latency_cycles) :
			cell_quotient(CELL_SHARE, counts->samples, whole->samples);
	ret[COUNT_SAMPLES] = cell_count(counts->samples);
	ret[COUNT_READS] = cell_count(counts->reads);
	ret[COUNT_WRITES] = cell_count(counts->writes);
	ret[COUNT_SHARED_WRITES] = cell_count(counts->shared_writes);
	ret[COUNT_LATENCY] = cell_count(counts->latency_cycles);
	ret[COUNT_MEAN_LATENCY] =
		cell_quotient(CELL_RATIO, counts->latency_cycles, counts->timed_samples);
	ret[COUNT_MAX_LATENCY] =
		counts->timed_samples ? cell_count(counts->max_latency_cycles) : cell_unknown();
	ret[COUNT_L1_MISSES] = cell_count(counts->l1_misses);
	ret[COUNT_TLB_MISSES] = cell_count(counts->tlb_misses);
	ret[COUNT_BY_ADDRESS] = cell_count(counts->by_address);
	ret[COUNT_BY_REGISTERS] = cell_count(counts->by_registers);
	ret[COUNT_BY_INSTRUCTION] = cell_count(counts->by_instruction);
}

struct cell ways_cell(const struct sl_data_counts *counts)
{
	static const char *const lists[] = {
		NULL,
		"address",
		"registers",
		"address,registers",
		"instruction",
		"address,instruction",
		"registers,instruction",
		"address,registers,instruction",
	};

	return cell_text(lists[(counts->by_address ? 1 : 0) + (counts->by_registers ? 2 : 0) +
			       (counts->by_instruction ? 4 : 0)]);
}

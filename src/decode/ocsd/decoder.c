/* Turns libopencsd's elements into calls on a walker. */
#include "decode/ocsd/exceptions.h"
#include "decode/ocsd/losses.h"
#include "decode/ocsd/ocsd.h"

#define OPENCSD_AT_LEAST(major, minor) (OCSD_VER_NUM >= ((major) << 16 | (minor) << 8))

struct opencsd_decoder {
	struct tree tree;
	struct walker *walker;
	struct losses losses;
	/* ETMv3 or PTM. */
	bool is_legacy;
	/* A gap has been written since the last range, so unknown addresses are no news. */
	bool in_gap;
	/* The code of an indirect branch that ETMv3 has just taken, which must give its target. */
	struct code *owes_address;
	uint64_t after_branch;
	/* Cycles that ETMv3 spent waiting for an instruction that has not come yet. */
	uint64_t waited_cycles;
	/* Whose code libopencsd's cache may hold. */
	uint32_t cached_context_id;
	bool cache_is_stale;
};

static uint32_t read_code(const void *context, const ocsd_vaddr_t address,
			  UNUSED const ocsd_mem_space_acc_t space, const uint32_t size_bytes,
			  uint8_t *buffer)
{
	const struct opencsd_decoder *decoder = context;
	uint32_t found = (uint32_t)walker_read(decoder->walker, address, buffer, size_bytes);

	/* It wants four bytes even of a 16-bit T32 instruction that ends the code. */
	if (found == 2 && size_bytes >= 4 && buffer[1] < 0xe8) {
		memset(buffer + 2, 0, 2);
		return 4;
	}
	return found;
}

static enum isa isa_of(const ocsd_generic_trace_elem *element)
{
	if (element->isa == ocsd_isa_aarch64)
		return ISA_A64;
	return element->isa == ocsd_isa_arm ? ISA_A32 : ISA_T32;
}

/* libopencsd says whether the instruction is a waypoint, but not where it leads. */
static struct insn last_instruction(const struct opencsd_decoder *decoder,
				    const ocsd_generic_trace_elem *element)
{
	struct insn insn = { .kind = INSN_PLAIN, .size_bytes = element->last_instr_sz };
	uint64_t address = element->en_addr - element->last_instr_sz;
	uint8_t bytes[4];
	size_t size_bytes;

	switch (element->last_i_type) {
	case OCSD_INSTR_OTHER:
		break;
	case OCSD_INSTR_BR:
	case OCSD_INSTR_BR_INDIRECT:
		size_bytes = walker_read(decoder->walker, address, bytes, sizeof(bytes));
		isa_decode(isa_of(element),
			   decoder->tree.source->profile == PROFILE_M ? WAYPOINT_M_PROFILE : 0,
			   bytes, size_bytes, address, &insn);
		break;
	default:
		insn.kind = INSN_BARRIER;
	}
	return insn;
}

static void write_range(struct opencsd_decoder *decoder, const ocsd_generic_trace_elem *element)
{
	decoder->in_gap = false;
	if (element->num_instr_range)
		walker_range(decoder->walker, element->st_addr, element->en_addr, isa_of(element),
			     element->num_instr_range, last_instruction(decoder, element),
			     element->last_instr_exec);
}

/* The ETMv4 decoder empties its cache of code at each context; the older ones never do. */
static bool keep_cache_true(struct opencsd_decoder *decoder, const ocsd_pe_context *context)
{
	if (context->ctxt_id_valid && context->context_id != decoder->cached_context_id) {
		decoder->cached_context_id = context->context_id;
		decoder->cache_is_stale = true;
	}
	if (!decoder->is_legacy || !decoder->cache_is_stale)
		return true;
	decoder->cache_is_stale = !tree_forget_code(&decoder->tree);
	return !decoder->cache_is_stale;
}

static void write_context(const struct opencsd_decoder *decoder, const ocsd_pe_context *context)
{
	static const uint8_t states[] = {
		[ocsd_sec_secure] = SECURITY_SECURE,
		[ocsd_sec_nonsecure] = SECURITY_NON_SECURE,
		[ocsd_sec_root] = SECURITY_ROOT,
		[ocsd_sec_realm] = SECURITY_REALM,
	};
	bool has_level = context->el_valid && context->exception_level != ocsd_EL_unknown;

	walker_context(decoder->walker,
		       (struct context){
			       .context_id = context->ctxt_id_valid ? context->context_id : 0,
			       .vmid = context->vmid_valid ? context->vmid : 0,
			       .has_context_id = context->ctxt_id_valid,
			       .has_vmid = context->vmid_valid,
			       .has_level = has_level,
			       .traced = true,
			       .is_64_bit = context->bits64,
			       .exception_level = has_level ? (uint8_t)context->exception_level : 0,
			       .security = states[context->security_level % ARRAY_SIZE(states)],
		       });
}

static void write_exception(const struct opencsd_decoder *decoder,
			    const ocsd_generic_trace_elem *element)
{
	struct mark mark = { .kind = MARK_EXCEPTION };

	/* Armv7-M data trace marks the pushing of the frame; the exception has its own element. */
	if (element->excep_data_marker)
		return;
	mark.exception.has_address = element->excep_ret_addr;
	mark.exception.address = element->excep_ret_addr ? element->en_addr : 0;
	mark.exception.number = decoder->is_legacy ?
					exception_number_from_etm3(decoder->tree.source->profile,
								   element->exception_number) :
					(uint16_t)element->exception_number;
	walker_mark(decoder->walker, mark);
}

static void write_value(const struct opencsd_decoder *decoder, enum mark_kind kind, uint64_t value)
{
	walker_mark(decoder->walker, (struct mark){ .kind = kind, .value = value });
}

static void write_transaction(const struct opencsd_decoder *decoder, trace_memtrans_t event)
{
	static const uint8_t transactions[] = {
		[OCSD_MEM_TRANS_TRACE_INIT] = TRANSACTION_OPEN,
		[OCSD_MEM_TRANS_START] = TRANSACTION_START,
		[OCSD_MEM_TRANS_COMMIT] = TRANSACTION_COMMIT,
		[OCSD_MEM_TRANS_FAIL] = TRANSACTION_FAIL,
	};

	write_value(decoder, MARK_TRANSACTION, transactions[event % ARRAY_SIZE(transactions)]);
}

static void write_unknown_path(const struct opencsd_decoder *decoder,
			       const ocsd_generic_trace_elem *element)
{
	walker_mark(decoder->walker, (struct mark){
					     .kind = MARK_GAP,
					     .reason = GAP_UNKNOWN_PATH,
					     .isa = isa_of(element),
					     .gap.address = element->st_addr,
					     .gap.amount = element->num_instr_range,
				     });
}

static void write_element(struct opencsd_decoder *decoder, const ocsd_generic_trace_elem *element)
{
	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		write_range(decoder, element);
		break;
	case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
		write_unknown_path(decoder, element);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		walker_no_code(decoder->walker, element->st_addr, isa_of(element));
		decoder->in_gap = true;
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN:
		if (decoder->owes_address)
			walker_enter_gap(
				decoder->walker,
				(struct code_point){ decoder->after_branch, isa_of(element) },
				(struct location){ .reason = GAP_CODE_MISMATCH,
						   .code = decoder->owes_address });
		else if (!decoder->in_gap)
			walker_lose(decoder->walker, GAP_NO_ADDRESS, 0);
		decoder->in_gap = true;
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		/* ETMv4 has a packet for an overflow, which has made the gap already. */
		if (decoder->is_legacy && element->trace_on_reason == TRACE_ON_OVERFLOW)
			walker_lose(decoder->walker, GAP_OVERFLOW, 0);
		write_value(decoder, MARK_TRACE_ON, 0);
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		write_context(decoder, &element->context);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		write_exception(decoder, element);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION_RET:
		write_value(decoder, MARK_EXCEPTION_RETURN, 0);
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		write_value(decoder, MARK_TIMESTAMP, element->timestamp);
		break;
	case OCSD_GEN_TRC_ELEM_EVENT:
		/* A trigger is what ETMv4 calls event 0. */
		write_value(decoder, MARK_EVENT,
			    element->trace_event.ev_type == EVENT_NUMBERED ?
				    element->trace_event.ev_number :
				    1);
		break;
	case OCSD_GEN_TRC_ELEM_MEMTRANS:
		write_transaction(decoder, element->mem_trans);
		break;
#if OPENCSD_AT_LEAST(1, 4)
	case OCSD_GEN_TRC_ELEM_INSTRUMENTATION:
		write_value(decoder, MARK_INSTRUMENTATION, element->sw_ite.value);
		break;
#endif
	default:
		break;
	}
}

static void note_debt(struct opencsd_decoder *decoder, const ocsd_generic_trace_elem *element)
{
	if (element->elem_type == OCSD_GEN_TRC_ELEM_CYCLE_COUNT ||
	    element->elem_type == OCSD_GEN_TRC_ELEM_TIMESTAMP)
		return;
	decoder->owes_address = NULL;
	if (element->elem_type != OCSD_GEN_TRC_ELEM_INSTR_RANGE || !element->last_instr_exec ||
	    element->last_i_type != OCSD_INSTR_BR_INDIRECT)
		return;
	decoder->after_branch = element->en_addr;
	decoder->owes_address = walker_locate(decoder->walker, element->st_addr).code;
}

static void write_cycles(struct opencsd_decoder *decoder, uint64_t count)
{
	write_value(decoder, MARK_CYCLES, decoder->waited_cycles + count);
	decoder->waited_cycles = 0;
}

/* No instruction ends the wait, so no instruction gets its cycles. */
static void end_wait(struct opencsd_decoder *decoder)
{
	if (decoder->waited_cycles)
		write_cycles(decoder, 0);
}

static void count_cycles(struct opencsd_decoder *decoder, const ocsd_generic_trace_elem *element)
{
	bool is_count = element->elem_type == OCSD_GEN_TRC_ELEM_CYCLE_COUNT;

	if (is_count && decoder->tree.source->protocol == PROTOCOL_ETMV3)
		decoder->waited_cycles += element->cycle_count;
	/* The count in an ETMv4 timestamp places it within a window; it is not more cycles. */
	else if (is_count || (decoder->is_legacy && element->has_cc))
		write_cycles(decoder, element->cycle_count);
}

static ocsd_datapath_resp_t see_element(const void *context, const ocsd_trc_index_t index,
					UNUSED const uint8_t trace_id,
					const ocsd_generic_trace_elem *element)
{
	struct opencsd_decoder *decoder = (struct opencsd_decoder *)context;

	walker_set_position(decoder->walker, tree_position(&decoder->tree, index));
	if (element->elem_type == OCSD_GEN_TRC_ELEM_TRACE_ON ||
	    element->elem_type == OCSD_GEN_TRC_ELEM_NO_SYNC)
		end_wait(decoder);
	write_element(decoder, element);
	if (decoder->tree.source->protocol == PROTOCOL_ETMV3)
		note_debt(decoder, element);
	count_cycles(decoder, element);
	if (element->elem_type == OCSD_GEN_TRC_ELEM_PE_CONTEXT &&
	    !keep_cache_true(decoder, &element->context))
		return OCSD_RESP_FATAL_SYS_ERR;
	return OCSD_RESP_CONT;
}

static void see_packet(struct tree *tree, const struct tree_packet *packet)
{
	losses_see_packet(&((struct opencsd_decoder *)tree)->losses, tree->source->protocol,
			  packet);
}

static void see_failure(struct tree *tree, uint64_t position)
{
	losses_see_failure(&((struct opencsd_decoder *)tree)->losses, position);
}

static void finish(struct decoder *base)
{
	struct opencsd_decoder *decoder = (struct opencsd_decoder *)base;

	tree_finish(base);
	end_wait(decoder);
	losses_finish(&decoder->losses);
	decoder->in_gap = false;
	decoder->owes_address = NULL;
	decoder->cache_is_stale = true;
}

struct sl_error *ocsd_decoder_create(const struct trace_source *source, struct walker *walker,
				     struct decoder **ret)
{
	static const struct tree_client client = {
		.packet = see_packet,
		.element = see_element,
		.read = read_code,
		.failed = see_failure,
	};
	struct sl_error *error = tree_create(source, &client, sizeof(struct opencsd_decoder), ret);
	struct opencsd_decoder *decoder;

	if (error)
		return error;
	decoder = (struct opencsd_decoder *)*ret;
	decoder->tree.decoder.finish = finish;
	decoder->walker = walker;
	decoder->losses.walker = walker;
	decoder->is_legacy = source->protocol == PROTOCOL_ETMV3 || source->protocol == PROTOCOL_PTM;
	return NULL;
}

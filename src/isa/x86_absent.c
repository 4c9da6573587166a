/* A build without Capstone decodes no x86 instruction. */
#include "isa/operation.h"

bool x86_decoder_create(struct x86_decoder **ret)
{
	*ret = NULL;
	return true;
}

void x86_decoder_destroy(UNUSED struct x86_decoder *decoder)
{
}

bool x86_operation(UNUSED struct x86_decoder *decoder, UNUSED const uint8_t *bytes,
		   UNUSED size_t size_bytes, UNUSED uint64_t address, UNUSED struct operation *ret)
{
	return false;
}

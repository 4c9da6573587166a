/* The entry points that libFuzzer calls. It leaves alone the flags that start with two dashes. */
#include "fuzz.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes);

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	fuzz_start(*argc, *argv, false);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
	fuzz_one(bytes, size_bytes);
	return 0;
}

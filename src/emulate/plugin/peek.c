#include <sys/uio.h>

#include "emulate/plugin/plugin.h"

bool peek(const void *address, void *to, size_t size_bytes)
{
	struct iovec local = { to, size_bytes }, remote = { (void *)address, size_bytes };

	return process_vm_readv(gettid(), &local, 1, &remote, 1, 0) == (ssize_t)size_bytes;
}

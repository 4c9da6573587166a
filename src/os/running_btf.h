/* The layout of the running kernel's structs, from its BTF. */
#ifndef OS_RUNNING_BTF_H
#define OS_RUNNING_BTF_H

#include <stdint.h>

/* Where struct task_struct keeps x86_64's thread pointer; 0 if the kernel does not say. */
uint32_t btf_thread_pointer_offset(void);

#endif

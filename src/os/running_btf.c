#include "os/running_btf.h"

#include "os/btf.h"
#include "os/sysfs.h"

uint32_t btf_thread_pointer_offset(void)
{
	CLEANUP(btf_deinit) struct btf btf = { 0 };
	char_vec file = { 0 };
	uint32_t thread, base;
	bool found = sysfs_contents(&file, "/sys/kernel/btf/vmlinux") &&
		     btf_init(&btf, (const uint8_t *)file.items, file.count) &&
		     btf_member_offset(&btf, "task_struct", "thread", &thread) &&
		     btf_member_offset(&btf, "thread_struct", "fsbase", &base);

	vec_deinit(&file);
	return found ? thread + base : 0;
}

#include "record/doctor/host.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <zlib.h>

/* Ten times the largest distribution's. */
#define CONFIG_MAX_BYTES (4U << 20)
#define DEVICE_TREE "/sys/firmware/devicetree/base"

static void read_names(const char *root, struct doctor_host *host)
{
	struct utsname names;

	sysfs_text(host->arch, sizeof(host->arch), "%s/proc/sys/kernel/arch", root);
	sysfs_text(host->release, sizeof(host->release), "%s/proc/sys/kernel/osrelease", root);
	if (!*root && !uname(&names)) {
		(void)snprintf(host->arch, sizeof(host->arch), "%s", names.machine);
		(void)snprintf(host->release, sizeof(host->release), "%s", names.release);
	}
	/* An unknown one gets the benefit of the doubt. */
	host->is_arm = !host->arch[0] || !strncmp(host->arch, "aarch64", strlen("aarch64")) ||
		       !strncmp(host->arch, "arm", strlen("arm"));
}

/* Compressed or not. @config has room for the largest, and stays empty unless all is read. */
static void read_config_file(const char *path, char_vec *config)
{
	struct stat status;
	gzFile file = !stat(path, &status) && S_ISREG(status.st_mode) ? gzopen(path, "rbe") : NULL;

	if (!file)
		return;
	int length = gzread(file, config->items + 1, CONFIG_MAX_BYTES);

	if (gzclose(file) != Z_OK || length <= 0 || length == CONFIG_MAX_BYTES)
		return;
	config->items[0] = '\n';
	config->items[length + 1] = '\0';
	if (strstr(config->items, "\nCONFIG_"))
		config->count = (size_t)length + 1;
}

static bool read_config(const char *root, struct arena *arena, struct doctor_host *host)
{
	const char *paths[] = {
		arena_format(arena, "%s/proc/config.gz", root),
		arena_format(arena, "%s/boot/config-%s", root, host->release),
		arena_format(arena, "%s/lib/modules/%s/config", root, host->release),
	};

	if (!vec_reserve(&host->config, CONFIG_MAX_BYTES + 2))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(paths) && !host->config.count; i++) {
		if (!paths[i])
			return false;
		read_config_file(paths[i], &host->config);
	}
	return true;
}

char doctor_host_option(const struct doctor_host *host, const char *option)
{
	char start[96];
	int length = snprintf(start, sizeof(start), "\nCONFIG_%s=", option);

	if (!host->config.count)
		return 0;
	const char *line = strstr(host->config.items, start);

	if (line && (line[length] == 'y' || line[length] == 'm'))
		return line[length];
	return 'n';
}

static bool holds(const char_vec *contents, const char *text)
{
	return contents->count && memmem(contents->items, contents->count, text, strlen(text));
}

static bool firmware_names_a_hypervisor(const char *root, struct doctor_host *host)
{
	static const char *const signs[] = { "QEMU",	   "KVM",	"VMware",
					     "Virtual",	   "Parallels", "Xen",
					     "Amazon EC2", "OpenStack", "Google Compute Engine" };
	char vendor[72] = "", product[72] = "";

	sysfs_text(vendor, sizeof(vendor), "%s/sys/class/dmi/id/sys_vendor", root);
	sysfs_text(product, sizeof(product), "%s/sys/class/dmi/id/product_name", root);
	for (size_t i = 0; i < ARRAY_SIZE(signs) && !strstr(product, "metal"); i++) {
		if (!strstr(vendor, signs[i]) && !strstr(product, signs[i]))
			continue;
		(void)snprintf(host->hypervisor, sizeof(host->hypervisor), "%s%s%s", vendor,
			       *vendor && *product ? " " : "", product);
		return true;
	}
	return false;
}

static void find_hypervisor(const char *root, char_vec *text, struct doctor_host *host)
{
	const char *sign = "";

	if (firmware_names_a_hypervisor(root, host) ||
	    sysfs_text(host->hypervisor, sizeof(host->hypervisor), "%s/sys/hypervisor/type", root))
		return;
	if (sysfs_exists("%s" DEVICE_TREE "/hypervisor", root) ||
	    (sysfs_contents(text, "%s" DEVICE_TREE "/compatible", root) &&
	     holds(text, "linux,dummy-virt")))
		sign = "says its device tree";
	else if (sysfs_contents(text, "%s/proc/cpuinfo", root) && holds(text, " hypervisor"))
		sign = "says its CPU";
	(void)snprintf(host->hypervisor, sizeof(host->hypervisor), "%s", sign);
}

/* KASLR turns it on even where Meltdown does not, and then only the kernel's log shows it. */
static enum answer read_kpti(const char *root, char_vec *text, const struct doctor_host *host)
{
	enum answer answer = ANSWER_UNKNOWN;
	char *rest = NULL;

	if (sysfs_contents(text, "%s" SYSFS_CPUS "/vulnerabilities/meltdown", root) &&
	    holds(text, "PTI"))
		return ANSWER_YES;
	if (doctor_host_option(host, "UNMAP_KERNEL_AT_EL0") == 'n')
		return ANSWER_NO;
	if (!sysfs_contents(text, "%s/proc/cmdline", root))
		return answer;
	for (const char *word = strtok_r(text->items, " \r\n", &rest); word;
	     word = strtok_r(NULL, " \r\n", &rest)) {
		if (strncmp(word, "kpti=", strlen("kpti=")) != 0)
			continue;
		word += strlen("kpti=");
		answer = (*word && strchr("1yY", *word)) || !strcasecmp(word, "on") ? ANSWER_YES :
										      ANSWER_NO;
	}
	return answer;
}

/* By the device's name, which is how ACPI shows it, or by its node's compatible strings. */
static unsigned classify_device(const char *name, const char_vec *compatible)
{
	static const struct {
		const char *sign;
		enum described device;
	} signs[] = {
		{ "ARMHC500", DESCRIBES_UNIT },
		{ "arm,coresight-etm", DESCRIBES_UNIT },
		{ "arm,embedded-trace-extension", DESCRIBES_UNIT },
		{ "arm,trbe", DESCRIBES_TRBE },
		{ "arm,trace-buffer-extension", DESCRIBES_TRBE },
		{ "arm,spe-v1", DESCRIBES_SPE },
		{ "arm,statistical-profiling-extension", DESCRIBES_SPE },
	};
	unsigned described = 0;

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (strstr(name, signs[i].sign) || holds(compatible, signs[i].sign))
			described |= signs[i].device;
	return described;
}

static bool read_devices(const char *root, struct arena *arena, char_vec *text,
			 struct doctor_host *host)
{
	static const char *const buses[] = { "platform", "amba" };
	bool fits = true;

	for (size_t i = 0; fits && i < ARRAY_SIZE(buses); i++) {
		name_list names = { 0 };

		fits = sysfs_list(arena, &names, "%s/sys/bus/%s/devices", root, buses[i]);
		vec_for_each(name, &names) {
			sysfs_contents(text, "%s/sys/bus/%s/devices/%s/of_node/compatible", root,
				       buses[i], *name);
			host->described |= classify_device(*name, text);
		}
		vec_deinit(&names);
	}
	return fits;
}

bool doctor_host_read(const char *root, struct arena *arena, struct doctor_host *ret)
{
	char_vec text = { 0 };

	read_names(root, ret);
	bool fits = read_config(root, arena, ret) && read_devices(root, arena, &text, ret);

	find_hypervisor(root, &text, ret);
	ret->kpti = read_kpti(root, &text, ret);
	vec_deinit(&text);
	return fits;
}

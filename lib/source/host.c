/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Facts about the machine as a whole, from /proc, /sys and /etc. */

#include <ctype.h>

#include "source/host.h"
#include "source/iomem.h"

#define TEXT_MAX 8192

static const char *read_hostname(const struct p2p_root *root, struct p2p_arena *arena)
{
	char text[TEXT_MAX];
	char *rest = p2p_root_read(root, "/etc/hostname", text, sizeof(text));

	for (char *line; (line = strsep(&rest, "\n"));) {
		line = p2p_text_trim(line);
		if (line[0] && line[0] != '#')
			return p2p_import(arena, line);
	}
	return p2p_root_read_text(root, arena, "/proc/sys/kernel/hostname");
}

void p2p_host_read_identity(const struct p2p_root *root, struct p2p_arena *arena,
			    struct p2p_host *host)
{
	host->hostname = read_hostname(root, arena);
	host->board = p2p_root_read_text(root, arena, "/sys/class/dmi/id/board_name");
	host->product = p2p_root_read_text(root, arena, "/sys/class/dmi/id/product_name");
	host->boot_id = p2p_root_read_text(root, arena, "/proc/sys/kernel/random/boot_id");
}

bool p2p_host_locked_down(const struct p2p_root *root)
{
	char text[128];
	const char *levels =
		p2p_root_read(root, "/sys/kernel/security/lockdown", text, sizeof(text));

	return levels && (strstr(levels, "[integrity]") || strstr(levels, "[confidentiality]"));
}

void p2p_host_parse_cpu_line(struct p2p_host *host, const char *line)
{
	const char *value = strchr(line, ':');

	if (!value)
		return;
	if (startswith(line, "vendor_id") && strstr(value, "AuthenticAMD"))
		host->cpu_vendor = P2P_VENDOR_AMD_CPU;
	else if (startswith(line, "vendor_id") && strstr(value, "GenuineIntel"))
		host->cpu_vendor = P2P_VENDOR_INTEL;
	else if (startswith(line, "cpu family"))
		host->cpu_family = (uint32_t)strtoul(value + 1, NULL, 10);
	else if (startswith(line, "flags"))
		host->virtual_machine |= strstr(value, " hypervisor") != NULL;
	else if (startswith(line, "CPU implementer"))
		host->arm = true;
}

/* The first processor is enough, and the rest are slow to list. */
static void read_cpu(const struct p2p_root *root, struct p2p_host *host)
{
	char text[4096];
	char *rest = p2p_root_read(root, "/proc/cpuinfo", text, sizeof(text));

	for (const char *line; (line = strsep(&rest, "\n")) && line[0];)
		p2p_host_parse_cpu_line(host, line);
}

/* Without root every address in /proc/iomem reads as zero, which leaves the answer unknown. */
static enum p2p_tristate read_above_4g(const struct p2p_root *root)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	const struct p2p_memory_map map = p2p_iomem_read(root, &scratch);
	uint64_t highest = 0;

	EACH(range, map)
		if (range->is_window)
			highest = MAX(highest, range->end);
	if (highest == 0)
		return P2P_UNKNOWN;
	return p2p_tristate(highest >= 4 * GIB);
}

static const char *read_cmdline(const struct p2p_root *root, struct p2p_arena *arena)
{
	char text[TEXT_MAX];
	char *line = p2p_root_read(root, "/proc/cmdline", text, sizeof(text));

	for (char *at = line; at && *at; at++)
		if (isspace((uint8_t)*at))
			*at = ' ';
	return p2p_import(arena, line);
}

/* Arm has no hypervisor flag. Amazon's bare-metal instances have the same vendor as its guests. */
static bool dmi_names_a_hypervisor(const struct p2p_root *root, struct p2p_arena *arena,
				   const struct p2p_host *host)
{
	const char *vendor = p2p_root_read_text(root, arena, "/sys/class/dmi/id/sys_vendor") ?: "";
	const char *product = host->product ?: "";

	if (streq(vendor, "Amazon EC2"))
		return !strstr(product, ".metal");
	return streq(vendor, "QEMU") || streq(vendor, "Xen") || startswith(vendor, "VMware") ||
	       strstr(product, "Virtual Machine");
}

void p2p_host_read(const struct p2p_root *root, struct p2p_arena *arena, struct p2p_host *host)
{
	struct p2p_strings iommus = {};

	p2p_host_read_identity(root, arena, host);
	host->bios = p2p_root_read_text(root, arena, "/sys/class/dmi/id/bios_version");
	host->kernel = p2p_root_read_text(root, arena, "/proc/sys/kernel/osrelease");
	host->cmdline = read_cmdline(root, arena);
	host->lockdown = p2p_host_locked_down(root);
	host->xen = streq(p2p_root_read_text(root, arena, "/sys/hypervisor/type"), "xen");
	host->iommu_present =
		p2p_root_list(root, "/sys/class/iommu", arena, &iommus) == 0 && iommus.count;
	if (p2p_root_has(root, "/sys/firmware"))
		host->efi = p2p_tristate(p2p_root_has(root, "/sys/firmware/efi"));
	host->above_4g = read_above_4g(root);
	read_cpu(root, host);
	if (host->arm)
		host->virtual_machine = dmi_names_a_hypervisor(root, arena, host);
}

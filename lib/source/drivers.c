/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <ctype.h>

#include "source/drivers.h"

#define MEMORY_PEERS "/sys/kernel/mm/memory_peers/"

#define UUID_LENGTH 36

/* GPU drivers have loaded by then. p2pd-keep.timer waits as long. */
#define BOOT_SECONDS 120

/*
 * For RegistryDwords and RegistryDwordsPerDevice. A key that is set for one GPU is taken to hold
 * for all; NVML's answer, where there is one, tells the pairs apart.
 */
static void parse_registry(struct p2p_host *host, char *keys)
{
	for (char *setting; (setting = strsep(&keys, ";\""));) {
		const char *key = p2p_text_trim(strsep(&setting, "="));

		if (!setting)
			continue;

		/* ForceP2P has bits 0-1 for reads and 4-5 for writes: 0 is off, 1 on. */
		unsigned long value = strtoul(setting, NULL, 0);
		unsigned long reads = value & 3, writes = value >> 4 & 3;
		if (!strcasecmp(key, "ForceP2P")) {
			host->nvidia_p2p_forced |= reads == 1 && writes == 1;
			host->nvidia_p2p_off |= reads == 0 || writes == 0;
		}
		if (!strcasecmp(key, "RMForceP2PType"))
			host->nvidia_pcie_only |= value == 1;
	}
}

void p2p_drivers_parse_nvidia_line(struct p2p_host *host, struct p2p_arena *arena, const char *line)
{
	const char *value = startswith(line, "EnableResizableBar:");

	if (value)
		host->nvidia_rebar = p2p_tristate(strtoul(value, NULL, 10));
	if (startswith(line, "RegistryDwords") && strchr(line, ':')) {
		AUTO(freep) char *keys = strdup(strchr(line, ':') + 1);

		parse_registry(host, keys);
	}
	if (startswith(line, "GrdmaPciTopoCheckOverride: 1"))
		host->nvidia_rdma_forced = true;
	if (!startswith(line, "NVRM version:"))
		return;
	host->nvidia_open = p2p_tristate(strstr(line, "Open Kernel Module"));

	/* The version is the first word that starts with a digit. */
	for (const char *space = strchr(line, ' '); space; space = strchr(space + 1, ' ')) {
		const char *word = space + 1;
		size_t length = MIN(strspn(word, "0123456789."), 20);

		if (isdigit((uint8_t)word[0])) {
			host->nvidia_version = p2p_format(arena, "%.*s", (int)length, word);
			return;
		}
	}
}

static void read_nvidia(const struct p2p_root *root, struct p2p_arena *arena, struct p2p_host *host)
{
	static const char *const files[] = { "/proc/driver/nvidia/version",
					     "/proc/driver/nvidia/params" };

	for (size_t i = 0; i < ELEMENTS(files); i++) {
		char text[8192];
		char *rest = p2p_root_read(root, files[i], text, sizeof(text));

		for (const char *line; (line = strsep(&rest, "\n"));)
			p2p_drivers_parse_nvidia_line(host, arena, line);
	}
	host->nvidia_version = p2p_root_read_text(root, arena, "/sys/module/nvidia/version")
				       ?: host->nvidia_version;
}

/* The parameter exists only in a kernel built with CONFIG_HSA_AMD_P2P. */
static void read_amdgpu(const struct p2p_root *root, struct p2p_arena *arena, struct p2p_host *host)
{
	const char *enabled =
		p2p_root_read_text(root, arena, "/sys/module/amdgpu/parameters/pcie_p2p");

	if (p2p_root_has(root, "/sys/module/amdgpu"))
		host->amdgpu_p2p_built = p2p_tristate(enabled);
	host->amdgpu_version = p2p_root_read_text(root, arena, "/sys/module/amdgpu/version");
	if (enabled)
		host->amdgpu_p2p_enabled = p2p_tristate(enabled[0] == 'Y' || enabled[0] == '1');
}

/* These are where NCCL and RCCL look. */
static void read_peer_memory(const struct p2p_root *root, struct p2p_host *host)
{
	host->nvidia_peer_memory = p2p_tristate(p2p_root_has(root, "/sys/module/nvidia_peermem") ||
						p2p_root_has(root, MEMORY_PEERS "nv_mem") ||
						p2p_root_has(root, MEMORY_PEERS "nv_mem_nc"));
	host->amd_peer_memory = p2p_tristate(p2p_root_has(root, MEMORY_PEERS "amdkfd"));
}

/* The driver shows question marks, or no such line, until it has started the GPU. */
const char *p2p_nvidia_read_uuid(const struct p2p_root *root, struct p2p_arena *arena,
				 const struct p2p_function *fn)
{
	const char *path = p2p_format(arena, "/proc/driver/nvidia/gpus/%s/information", fn->label);
	char text[2048];
	const char *line = strstr(p2p_root_read(root, path, text, sizeof(text)) ?: "", "GPU UUID:");
	const char *uuid = line ? strstr(line, "GPU-") : NULL;

	if (!uuid || strspn(uuid + strlen("GPU-"), "0123456789abcdef-") != UUID_LENGTH)
		return NULL;
	return p2p_format(arena, "GPU-%.*s", UUID_LENGTH, uuid + strlen("GPU-"));
}

static bool process_is_called(const struct p2p_root *root, const char *pid, const char *name)
{
	char text[32];

	return streq(
		p2p_root_read(root, p2p_label("/proc/%.20s/comm", pid).text, text, sizeof(text)),
		name);
}

/* Its files may be in a container, so look for its process. The kernel cuts names at 15 bytes. */
static enum p2p_tristate find_fabric_manager(const struct p2p_root *root)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	struct p2p_strings names = {};

	if (p2p_root_list(root, "/proc", &scratch, &names) < 0)
		return P2P_UNKNOWN;
	EACH(name, names)
		if (isdigit((uint8_t) * *name) && process_is_called(root, *name, "nv-fabricmanage"))
			return P2P_YES;
	/* If the kernel's own threads are hidden from us, as in a container, then so are others. */
	return process_is_called(root, "2", "kthreadd") ? P2P_NO : P2P_UNKNOWN;
}

static bool drivers_are_loading(const struct p2p_root *root)
{
	char text[64];
	const char *uptime = p2p_root_read(root, "/proc/uptime", text, sizeof(text));

	if (uptime && strtoull(uptime, NULL, 10) < BOOT_SECONDS)
		return true;
	return streq(p2p_root_read(root, "/sys/module/amdgpu/initstate", text, sizeof(text)),
		     "coming") ||
	       streq(p2p_root_read(root, "/sys/module/nvidia/initstate", text, sizeof(text)),
		     "coming");
}

static bool some_gpu_lacks_its_driver(const struct p2p_hardware *hw, const struct p2p_facts *facts)
{
	EACH(fn, facts->functions)
		if ((!(*fn)->driver || (*fn)->kfd_left_out) &&
		    p2p_hardware_class(hw, *fn) == P2P_CLASS_GPU)
			return true;
	return false;
}

void p2p_drivers_read(const struct p2p_root *root, const struct p2p_hardware *hw,
		      struct p2p_facts *facts)
{
	read_amdgpu(root, &facts->arena, &facts->host);
	read_nvidia(root, &facts->arena, &facts->host);
	read_peer_memory(root, &facts->host);
	if (some_gpu_lacks_its_driver(hw, facts))
		facts->host.drivers_loading = drivers_are_loading(root);
	EACH(fn, facts->functions)
		if (p2p_function_in(*fn, hw->nvswitches) ||
		    p2p_function_in(*fn, hw->switched_gpus)) {
			facts->host.fabric_manager = find_fabric_manager(root);
			return;
		}
}

/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <endian.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "source/attributes.h"

#define IORESOURCE_IO 0x100
#define IORESOURCE_PREFETCH 0x2000
#define IORESOURCE_UNSET 0x20000000

static int open_below(const struct p2p_root *root, const char *address, const char *file, int flags)
{
	char path[128];

	snprintf(path, sizeof(path), P2P_SYSFS_DEVICES "/%s/%s", address, file);
	return p2p_root_open(root, path, flags);
}

int p2p_sysfs_open(const struct p2p_root *root, const struct p2p_function *fn, const char *file,
		   int flags)
{
	return open_below(root, fn->label, file, flags);
}

int p2p_sysfs_open_folder(const struct p2p_root *root, const char *address)
{
	return open_below(root, address, "", O_PATH | O_DIRECTORY);
}

static bool config_read(void *source, unsigned offset, uint32_t *ret)
{
	uint32_t value;

	if (pread(*(const int *)source, &value, sizeof(value), offset) != sizeof(value))
		return false;
	*ret = le32toh(value);
	return true;
}

void p2p_sysfs_read_registers(int folder, enum p2p_extent extent, struct p2p_registers *regs)
{
	AUTO(closep) int config = p2p_open_at(folder, "config");

	if (config >= 0)
		p2p_registers_decode(regs, extent, config_read, &config);
}

/* For a file behind a link, or when the folder is not open. */
static const char *read_by_path(const struct p2p_root *root, const struct p2p_function *fn,
				const char *file, char *text, size_t size)
{
	AUTO(closep) int fd = p2p_sysfs_open(root, fn, file, O_RDONLY);

	return p2p_read_start(fd, text, size) ?: "";
}

static uint64_t read_number(int folder, const char *name, int base)
{
	char text[32];

	return p2p_read_at(folder, name, text, sizeof(text)) ? strtoull(text, NULL, base) : 0;
}

enum p2p_power p2p_sysfs_power(const char *text)
{
	int index = text ? p2p_word_index(p2p_power_names, text) : -1;

	return index < 0 ? P2P_POWER_UNKNOWN : (enum p2p_power)index;
}

bool p2p_sysfs_asleep(const char *text)
{
	return text && startswith(text, "suspend");
}

const char *p2p_sysfs_override(const char *text)
{
	return text && text[0] && !streq(text, "(null)") ? text : NULL;
}

/* The name of what a link points to, or NULL. */
static const char *read_link(int folder, const char *name, char *text, size_t size)
{
	ssize_t length = readlinkat(folder, name, text, size - 1);

	if (length <= 0)
		return NULL;
	text[length] = '\0';
	return basename(text);
}

const char *p2p_sysfs_driver(int folder, char *text, size_t size)
{
	return read_link(folder, "driver", text, size);
}

void p2p_sysfs_read_class(const struct p2p_root *root, struct p2p_function *fn)
{
	char text[16];

	fn->class_code =
		(uint32_t)strtoul(read_by_path(root, fn, "class", text, sizeof(text)), NULL, 16);
}

void p2p_sysfs_read_ids(int folder, struct p2p_function *fn)
{
	fn->vendor = (uint16_t)read_number(folder, "vendor", 16);
	fn->device = (uint16_t)read_number(folder, "device", 16);
}

static bool has_mediated_device(const struct p2p_root *root, const struct p2p_function *fn)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	const char *folder =
		p2p_format(&scratch, P2P_SYSFS_DEVICES "/%s/mdev_supported_types", fn->label);
	struct p2p_strings types = {}, devices = {};

	p2p_root_list(root, folder, &scratch, &types);
	EACH(type, types) {
		const char *path = p2p_format(&scratch, "%s/%s/devices", folder, *type);

		if (p2p_root_list(root, path, &scratch, &devices) == 0 && devices.count)
			return true;
	}
	return false;
}

void p2p_sysfs_read_nature(int folder, struct p2p_function *fn)
{
	char text[16];

	fn->removable = streq(p2p_read_at(folder, "removable", text, sizeof(text)), "removable");
	if (p2p_function_is_bridge(fn))
		return;
	fn->virtual_function = p2p_has_at(folder, "physfn");
	fn->sriov = p2p_has_at(folder, "sriov_totalvfs");
}

void p2p_sysfs_read_owner(const struct p2p_root *root, int folder, struct p2p_arena *arena,
			  struct p2p_function *fn)
{
	char text[PATH_MAX];
	const char *group = read_link(folder, "iommu_group", text, sizeof(text));

	if (group)
		fn->iommu_group = (uint32_t)strtoul(group, NULL, 10) + 1;
	fn->driver = p2p_import(arena, p2p_sysfs_driver(folder, text, sizeof(text)));
	if (p2p_function_is_bridge(fn)) /* VFIO does not bind to bridges */
		return;

	const char *override = p2p_read_at(folder, "driver_override", text, sizeof(text));
	fn->driver_override = p2p_import(arena, p2p_sysfs_override(override));
	fn->vfio_device = p2p_has_at(folder, "vfio-dev");
	fn->mediated = fn->driver && p2p_has_at(folder, "mdev_supported_types") &&
		       has_mediated_device(root, fn);
}

void p2p_sysfs_read_rdma_name(const struct p2p_root *root, struct p2p_arena *arena,
			      struct p2p_function *fn)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	const char *folder = p2p_format(&scratch, P2P_SYSFS_DEVICES "/%s/infiniband", fn->label);
	struct p2p_strings names = {};

	if (p2p_root_list(root, folder, &scratch, &names) == 0 && names.count)
		fn->rdma_name = p2p_import(arena, names.items[0]);
}

uint32_t p2p_sysfs_subsystem(const struct p2p_root *root, const struct p2p_function *fn)
{
	AUTO(closep) int folder = p2p_sysfs_open(root, fn, "", O_PATH | O_DIRECTORY);

	return (uint32_t)(read_number(folder, "subsystem_vendor", 16) << 16 |
			  read_number(folder, "subsystem_device", 16));
}

/* Connectors are in drm/card1/card1-DP-1 and the like. */
bool p2p_sysfs_has_monitor(const struct p2p_root *root, const struct p2p_function *fn)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	const char *drm = p2p_format(&scratch, P2P_SYSFS_DEVICES "/%s/drm", fn->label);
	struct p2p_strings cards = {};

	p2p_root_list(root, drm, &scratch, &cards);
	EACH(card, cards) {
		const char *folder = p2p_format(&scratch, "%s/%s", drm, *card);
		struct p2p_strings names = {};

		p2p_root_list(root, folder, &scratch, &names);
		EACH(name, names) {
			const char *path = p2p_format(&scratch, "%s/%s/status", folder, *name);

			if (startswith(*name, *card) &&
			    streq(p2p_root_read_text(root, &scratch, path), "connected"))
				return true;
		}
	}
	return false;
}

void p2p_sysfs_read_power(int folder, struct p2p_function *fn)
{
	char text[16];

	fn->power = p2p_sysfs_power(p2p_read_at(folder, "power/control", text, sizeof(text)));
	if (fn->power != P2P_POWER_ON || !p2p_function_is_bridge(fn))
		fn->asleep = p2p_sysfs_asleep(
			p2p_read_at(folder, "power/runtime_status", text, sizeof(text)));
}

static uint64_t read_error_total(int folder, const char *name)
{
	char text[1024];
	const char *counts = p2p_read_at(folder, name, text, sizeof(text));
	const char *total = counts ? strstr(counts, "TOTAL_ERR_") : NULL;

	return total ? strtoull(total + strcspn(total, " "), NULL, 10) : 0;
}

void p2p_sysfs_read_errors(int folder, struct p2p_function *fn)
{
	fn->aer_correctable = read_error_total(folder, "aer_dev_correctable");
	fn->aer_nonfatal = read_error_total(folder, "aer_dev_nonfatal");
	fn->aer_fatal = read_error_total(folder, "aer_dev_fatal");
}

static void read_bars(int folder, struct p2p_function *fn)
{
	char text[1024];
	char *at = p2p_read_at(folder, "resource", text, sizeof(text));

	for (unsigned i = 0; at && *at && i < P2P_BARS; i++) {
		uint64_t start = strtoull(at, &at, 16);
		uint64_t end = strtoull(at, &at, 16);
		uint64_t flags = strtoull(at, &at, 16);

		fn->bar[i] = (struct p2p_bar){
			.assigned =
				p2p_tristate(start && end > start && !(flags & IORESOURCE_UNSET)),
			.io = flags & IORESOURCE_IO,
			.prefetchable = flags & IORESOURCE_PREFETCH,
			.start = start,
			.bytes = end > start ? end - start + 1 : 0,
		};
	}
}

static enum p2p_iommu read_iommu(const struct p2p_root *root, int folder,
				 const struct p2p_host *host, const struct p2p_function *fn)
{
	char text[32];

	if (!p2p_has_at(folder, "iommu_group"))
		return host->iommu_present ? P2P_IOMMU_UNKNOWN : P2P_IOMMU_OFF;

	const char *type = read_by_path(root, fn, "iommu_group/type", text, sizeof(text));
	if (streq(type, "identity"))
		return P2P_IOMMU_PASSTHROUGH;
	return startswith(type, "DMA") ? P2P_IOMMU_TRANSLATED : P2P_IOMMU_UNKNOWN;
}

void p2p_sysfs_read_peer(const struct p2p_root *root, int folder, const struct p2p_host *host,
			 struct p2p_function *fn)
{
	char text[32];
	struct stat st;

	if (fstatat(folder, "driver", &st, AT_SYMLINK_NOFOLLOW) == 0)
		fn->binding = st.st_ino;
	if (p2p_read_at(folder, "numa_node", text, sizeof(text)))
		fn->numa = (uint32_t)(strtol(text, NULL, 10) + 1);
	read_bars(folder, fn);
	fn->iommu = read_iommu(root, folder, host, fn);
	fn->boot_vga = read_number(folder, "boot_vga", 10);
	fn->vram = read_number(folder, "mem_info_vram_total", 10);
	/* Asking a sleeping amdgpu how busy it is wakes it. */
	fn->busy = !fn->asleep && read_number(folder, "gpu_busy_percent", 10) >= 50;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <limits.h>
#include <stdio.h>

#include "source/attributes.h"

#define IORESOURCE_UNSET 0x20000000

int p2p_sysfs_open(const struct p2p_root *root, const struct p2p_device *dev, const char *file,
		   int flags)
{
	char path[128];

	snprintf(path, sizeof(path), P2P_SYSFS_DEVICES "/%s/%s", dev->label, file);
	return p2p_root_open(root, path, flags);
}

/* For a file behind a link, or when the folder is not open. */
static const char *read_by_path(const struct p2p_root *root, const struct p2p_device *dev,
				const char *file, char *text, size_t size)
{
	AUTO(closep) int fd = p2p_sysfs_open(root, dev, file, O_RDONLY);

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

const char *p2p_sysfs_driver(int folder, char *text, size_t size)
{
	ssize_t length = readlinkat(folder, "driver", text, size - 1);

	if (length <= 0)
		return NULL;
	text[length] = '\0';
	return basename(text);
}

void p2p_sysfs_read_class(const struct p2p_root *root, struct p2p_device *dev)
{
	char text[16];

	dev->class_code =
		(uint32_t)strtoul(read_by_path(root, dev, "class", text, sizeof(text)), NULL, 16);
}

void p2p_sysfs_read_ids(int folder, struct p2p_device *dev)
{
	dev->vendor = (uint16_t)read_number(folder, "vendor", 16);
	dev->device = (uint16_t)read_number(folder, "device", 16);
}

void p2p_sysfs_read_owner(int folder, struct p2p_arena *arena, struct p2p_device *dev)
{
	char text[PATH_MAX];

	dev->driver = p2p_import(arena, p2p_sysfs_driver(folder, text, sizeof(text)));
	dev->removable = streq(p2p_read_at(folder, "removable", text, sizeof(text)), "removable");
	if (p2p_device_is_bridge(dev)) /* VFIO takes none */
		return;

	const char *override = p2p_read_at(folder, "driver_override", text, sizeof(text));
	dev->driver_override = p2p_import(arena, p2p_sysfs_override(override));
	dev->vfio_device = p2p_has_at(folder, "vfio-dev");
	dev->virtual_function = p2p_has_at(folder, "physfn");
}

void p2p_sysfs_read_power(int folder, struct p2p_device *dev)
{
	char text[16];

	dev->power = p2p_sysfs_power(p2p_read_at(folder, "power/control", text, sizeof(text)));
	if (dev->power != P2P_POWER_ON || !p2p_device_is_bridge(dev))
		dev->asleep = p2p_sysfs_asleep(
			p2p_read_at(folder, "power/runtime_status", text, sizeof(text)));
}

static uint64_t read_error_total(int folder, const char *name)
{
	char text[1024];
	const char *counts = p2p_read_at(folder, name, text, sizeof(text));
	const char *total = counts ? strstr(counts, "TOTAL_ERR_") : NULL;

	return total ? strtoull(total + strcspn(total, " "), NULL, 10) : 0;
}

void p2p_sysfs_read_errors(int folder, struct p2p_device *dev)
{
	dev->aer_correctable = read_error_total(folder, "aer_dev_correctable");
	dev->aer_nonfatal = read_error_total(folder, "aer_dev_nonfatal");
	dev->aer_fatal = read_error_total(folder, "aer_dev_fatal");
}

static void read_bars(int folder, struct p2p_device *dev)
{
	char text[1024], *at = p2p_read_at(folder, "resource", text, sizeof(text));

	for (unsigned i = 0; at && *at && i < P2P_BARS; i++) {
		uint64_t start = strtoull(at, &at, 16), end = strtoull(at, &at, 16),
			 flags = strtoull(at, &at, 16);

		dev->bar[i] = (struct p2p_bar){
			.assigned = p2p_fact(start && end > start && !(flags & IORESOURCE_UNSET)),
			.start = start,
			.bytes = end > start ? end - start + 1 : 0,
		};
	}
}

static enum p2p_iommu read_iommu(const struct p2p_root *root, int folder,
				 const struct p2p_host *host, const struct p2p_device *dev)
{
	char text[32];

	if (!p2p_has_at(folder, "iommu_group"))
		return host->iommu_present ? P2P_IOMMU_UNKNOWN : P2P_IOMMU_OFF;

	const char *type = read_by_path(root, dev, "iommu_group/type", text, sizeof(text));
	if (streq(type, "identity"))
		return P2P_IOMMU_PASSTHROUGH;
	return startswith(type, "DMA") ? P2P_IOMMU_TRANSLATED : P2P_IOMMU_UNKNOWN;
}

void p2p_sysfs_read_peer(const struct p2p_root *root, int folder, const struct p2p_host *host,
			 struct p2p_device *dev)
{
	char text[32];

	if (p2p_read_at(folder, "numa_node", text, sizeof(text)))
		dev->numa = (uint32_t)(strtol(text, NULL, 10) + 1);
	read_bars(folder, dev);
	dev->iommu = read_iommu(root, folder, host, dev);
	dev->vram = read_number(folder, "mem_info_vram_total", 10);
	/* Asking a sleeping amdgpu how busy it is wakes it. */
	dev->busy = !dev->asleep && read_number(folder, "gpu_busy_percent", 10) >= 50;
}

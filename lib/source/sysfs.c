/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <endian.h>
#include <limits.h>
#include <pci/pci.h>
#include <stdio.h>
#include <sys/stat.h>

#include "source/host.h"
#include "source/sysfs.h"

#define IORESOURCE_UNSET 0x20000000

int p2p_sysfs_open(const struct p2p_root *root, const struct p2p_device *dev, const char *file,
		   int flags)
{
	char path[128];

	snprintf(path, sizeof(path), P2P_SYSFS_DEVICES "/%s/%s", dev->label, file);
	return p2p_root_open(root, path, flags);
}

static uint64_t read_number(int folder, const char *name, int base)
{
	char text[32];

	return p2p_read_at(folder, name, text, sizeof(text)) ? strtoull(text, NULL, base) : 0;
}

static bool reads(int folder, const char *name, const char *word)
{
	char text[32];

	return streq(p2p_read_at(folder, name, text, sizeof(text)), word);
}

static bool exists(int folder, const char *name)
{
	struct stat st;

	return fstatat(folder, name, &st, AT_SYMLINK_NOFOLLOW) == 0;
}

enum p2p_power p2p_sysfs_power(int folder)
{
	char text[16];
	const char *word = p2p_read_at(folder, "power/control", text, sizeof(text));
	int index = word ? p2p_word_index(p2p_power_names, word) : -1;

	return index < 0 ? P2P_POWER_UNKNOWN : (enum p2p_power)index;
}

bool p2p_sysfs_asleep(int folder)
{
	char text[16];
	const char *status = p2p_read_at(folder, "power/runtime_status", text, sizeof(text));

	return status && startswith(status, "suspend");
}

const char *p2p_sysfs_driver(int folder, char *text, size_t size)
{
	ssize_t length = readlinkat(folder, "driver", text, size - 1);

	if (length <= 0)
		return NULL;
	text[length] = '\0';
	return basename(text);
}

const char *p2p_sysfs_driver_override(int folder, char *text, size_t size)
{
	const char *name = p2p_read_at(folder, "driver_override", text, size);

	return name && name[0] && !streq(name, "(null)") ? name : NULL;
}

/*
 * Follows the kernel's own tree, which holds even when a bridge's registers cannot be read.
 * Returns whether the function is known to be on a root bus.
 */
static bool find_parent(const struct p2p_snapshot *snap, int devices, struct p2p_device *dev)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(devices, dev->label, target, sizeof(target) - 1);
	char *slash = length > 0 ? memrchr(target, '/', (size_t)length) : NULL;
	p2p_address address;

	if (!slash)
		return false;
	*slash = '\0';
	if (p2p_address_parse(basename(target), &address) && address < dev->address) {
		dev->parent = p2p_snapshot_find(snap, address);
		dev->gap = !dev->parent;
	}
	return startswith(basename(target), "pci") && strchr(basename(target), ':');
}

static void read_identity(struct p2p_snapshot *snap, int folder, struct p2p_device *dev)
{
	char text[PATH_MAX];
	struct stat st;

	dev->instance = fstat(folder, &st) == 0 ? st.st_ino : 0;
	dev->vendor = (uint16_t)read_number(folder, "vendor", 16);
	dev->device = (uint16_t)read_number(folder, "device", 16);

	dev->driver = p2p_import(&snap->arena, p2p_sysfs_driver(folder, text, sizeof(text)));
	dev->removable = reads(folder, "removable", "removable");
	if (p2p_device_is_bridge(dev)) /* VFIO takes none */
		return;
	dev->driver_override =
		p2p_import(&snap->arena, p2p_sysfs_driver_override(folder, text, sizeof(text)));
	dev->vfio_device = exists(folder, "vfio-dev");
	dev->virtual_function = exists(folder, "physfn");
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

static enum p2p_iommu read_iommu(const struct p2p_root *root, const struct p2p_host *host,
				 int folder, const struct p2p_device *dev)
{
	char path[128], text[32];

	if (!exists(folder, "iommu_group"))
		return host->iommu_present ? P2P_IOMMU_UNKNOWN : P2P_IOMMU_OFF;
	snprintf(path, sizeof(path), P2P_SYSFS_DEVICES "/%s/iommu_group/type", dev->label);

	const char *type = p2p_root_read(root, path, text, sizeof(text));
	if (streq(type, "identity"))
		return P2P_IOMMU_PASSTHROUGH;
	return type && startswith(type, "DMA") ? P2P_IOMMU_TRANSLATED : P2P_IOMMU_UNKNOWN;
}

static uint64_t read_error_total(int folder, const char *name)
{
	char text[1024];
	const char *counts = p2p_read_at(folder, name, text, sizeof(text));
	const char *total = counts ? strstr(counts, "TOTAL_ERR_") : NULL;

	return total ? strtoull(total + strcspn(total, " "), NULL, 10) : 0;
}

static void read_attributes(const struct p2p_sysfs_request *request, const struct p2p_host *host,
			    int folder, struct p2p_device *dev)
{
	char text[32];

	dev->power = p2p_sysfs_power(folder);
	dev->asleep = (dev->power != P2P_POWER_ON || !p2p_device_is_bridge(dev)) &&
		      p2p_sysfs_asleep(folder);
	dev->aer_correctable = read_error_total(folder, "aer_dev_correctable");
	dev->aer_nonfatal = read_error_total(folder, "aer_dev_nonfatal");
	dev->aer_fatal = read_error_total(folder, "aer_dev_fatal");
	if (p2p_device_is_bridge(dev))
		return;
	if (p2p_read_at(folder, "numa_node", text, sizeof(text)))
		dev->numa = (uint32_t)(strtol(text, NULL, 10) + 1);
	read_bars(folder, dev);
	dev->iommu = read_iommu(request->root, host, folder, dev);
	dev->vram = read_number(folder, "mem_info_vram_total", 10);
	/* Asking a sleeping amdgpu how busy it is wakes it. */
	dev->busy = !dev->asleep && read_number(folder, "gpu_busy_percent", 10) >= 50;
}

static bool config_read(void *source, unsigned offset, uint32_t *ret)
{
	uint32_t value;

	/* pci_read_long() would pass a short read off as all ones. */
	if (!pci_read_block(source, (int)offset, (u8 *)&value, sizeof(value)))
		return false;
	*ret = le32toh(value);
	return true;
}

static void read_registers(const struct p2p_sysfs_request *request, struct pci_access *pci,
			   int folder, struct p2p_device *dev)
{
	const struct p2p_device *before =
		request->previous ? p2p_snapshot_find(request->previous, dev->address) : NULL;
	struct stat st;

	/* All ones is no reading to keep: the device may be back. */
	if (dev->asleep && request->let_sleep && !(before && before->regs.gone)) {

		if (before && before->instance == dev->instance)
			dev->regs = before->regs;
		return;
	}
	/* libpci opens by path, and would follow a link out of --root. */
	if (fstatat(folder, "config", &st, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(st.st_mode))
		return;

	struct pci_dev *handle =
		pci_get_dev(pci, (int)P2P_DOMAIN(dev->address), (int)P2P_BUS(dev->address),
			    (int)P2P_SLOT(dev->address), (int)P2P_FUNCTION(dev->address));
	p2p_registers_decode(&dev->regs, config_read, handle);
	pci_free_dev(handle);
}

/* Judged by the class alone, at first: a display controller's maker decides if it is a GPU. */
static bool is_wanted(const struct p2p_sysfs_request *request, const struct p2p_device *dev)
{
	return !dev->class_code || p2p_device_is_bridge(dev) ||
	       (!dev->vendor && dev->class_code >> 16 == 0x03) ||
	       request->classes & 1U << p2p_hardware_class(request->hardware, dev);
}

/* Returns whether the function is still there. */
static bool read_device(const struct p2p_sysfs_request *request, struct p2p_snapshot *snap,
			struct pci_access *pci, struct p2p_device *dev, bool on_root_bus)
{
	char path[128], text[16];

	snprintf(path, sizeof(path), P2P_SYSFS_DEVICES "/%s/class", dev->label);
	dev->class_code = (uint32_t)strtoul(
		p2p_root_read(request->root, path, text, sizeof(text)) ?: "", NULL, 16);
	/* Most of a server's functions are parts of its processors, and below no port of ours. */
	if (on_root_bus && P2P_DEVFN(dev->address) && !is_wanted(request, dev))
		return true;

	AUTO(closep) int folder = p2p_sysfs_open(request->root, dev, "", O_PATH | O_DIRECTORY);

	if (folder < 0 && folder != -ENOENT)
		snap->incomplete =
			p2p_format(&snap->arena, "%s cannot be read (%s)", dev->label,
				   folder == -EXDEV ? "it links to a place outside --root"
						    : strerror(-folder));
	if (folder < 0)
		return false;

	read_identity(snap, folder, dev);
	if (dev->virtual_function || !is_wanted(request, dev))
		return true;
	read_attributes(request, &snap->host, folder, dev);
	read_registers(request, pci, folder, dev);
	if (!dev->vendor || !dev->class_code) {
		dev->vendor = dev->regs.vendor;
		dev->device = dev->regs.device;
		dev->class_code = dev->regs.class_code;
	}
	/* Removal takes the files away one by one; half a device would look like a fault. */
	return exists(folder, "config") || exists(folder, "vendor");
}

static void PRINTF(1, 2) pci_ignore(char *format, ...)
{
}

/* With no scan, no pci_fill_info() and aligned reads, only running out of memory gets here. */
static __attribute__((noreturn)) void PRINTF(1, 2) pci_abort(char *format, ...)
{
	abort();
}

DEFINE_AUTO(struct pci_access *, pci_cleanup)

static struct pci_access *pci_open(const struct p2p_root *root)
{
	char path[sizeof(root->path) + sizeof("/sys/bus/pci")], key[] = "sysfs.path";
	struct pci_access *pci = pci_alloc();

	/* Left to choose, libpci falls back to /proc and to port I/O: to the real machine. */
	pci->method = PCI_ACCESS_SYS_BUS_PCI;
	pci->error = pci_abort;
	pci->warning = pci_ignore;
	snprintf(path, sizeof(path), "%s/sys/bus/pci", root->path);
	pci_set_param(pci, key, path);
	pci_init(pci);
	return pci;
}

static void list_devices(const struct p2p_root *root, struct p2p_snapshot *snap)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	struct p2p_strings names = {};
	p2p_address address;

	int r = p2p_root_list(root, P2P_SYSFS_DEVICES, &scratch, &names);
	if (r < 0)
		snap->incomplete =
			p2p_format(&snap->arena, "%s" P2P_SYSFS_DEVICES " cannot be read (%s)",
				   p2p_import(&scratch, root->path), strerror(-r));
	EACH(name, names)
		if (p2p_address_parse(*name, &address) &&
		    streq(*name, p2p_address_label(address).text))
			p2p_snapshot_add(snap, address);
	p2p_snapshot_sort(snap);
}

static void read_devices(const struct p2p_sysfs_request *request, struct p2p_snapshot *snap)
{
	AUTO(closep) int devices = p2p_root_open(request->root, P2P_SYSFS_DEVICES, O_PATH);
	AUTO(pci_cleanupp) struct pci_access *pci = pci_open(request->root);
	size_t kept = 0;

	/* Reading a device resumes the port above it, which turns ACS on: so children come first.
	 */
	for (size_t i = snap->devices.count; i-- > 0;) {
		struct p2p_device *dev = snap->devices.items[i];

		if (!read_device(request, snap, pci, dev, find_parent(snap, devices, dev)))
			dev->label[0] = '\0';
	}
	EACH(item, snap->devices) {
		struct p2p_device *dev = *item;

		if (dev->parent && !dev->parent->label[0]) {
			dev->parent = NULL;
			dev->gap = true;
		}
		if (dev->label[0])
			snap->devices.items[kept++] = dev;
	}
	snap->devices.count = kept;
}

int p2p_sysfs_read(const struct p2p_sysfs_request *request, struct p2p_snapshot **ret,
		   struct p2p_error *err)
{
	AUTO(p2p_snapshot_freep) struct p2p_snapshot *snap = p2p_snapshot_new();

	if (!snap)
		return p2p_fail_memory(err);
	p2p_host_read(request->root, &snap->arena, &snap->host);
	list_devices(request->root, snap);
	read_devices(request, snap);
	p2p_kfd_read(request->root, snap);
	if (snap->arena.failed)
		return p2p_fail_memory(err);
	p2p_snapshot_resolve(snap, request->hardware);
	*ret = STEAL(snap);
	return 0;
}

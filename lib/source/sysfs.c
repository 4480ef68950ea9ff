/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The walk over a running machine's functions: in what order, and how much of each. */

#include <endian.h>
#include <limits.h>
#include <pci/pci.h>
#include <stdio.h>
#include <sys/stat.h>

#include "source/attributes.h"
#include "source/host.h"
#include "source/sysfs.h"

struct reader {
	const struct p2p_sysfs_request *request;
	struct p2p_snapshot *snap;
	struct pci_access *pci;
	int devices;

	const struct p2p_device *placed; /* the last whose link was followed */
	bool on_root_bus;                /* it is known to be */
	bool read_all;                   /* any bridge may be on a peer's path */
};

/* Follows the kernel's own tree, which holds even when a bridge's registers cannot be read. */
static void find_parent(struct reader *r, struct p2p_device *dev)
{
	char target[PATH_MAX];
	p2p_address address;

	if (r->placed && r->placed->address >> 8 == dev->address >> 8) {
		dev->parent = r->placed->parent;
		dev->gap = r->placed->gap;
		return;
	}

	ssize_t length = readlinkat(r->devices, dev->label, target, sizeof(target) - 1);
	char *slash = length > 0 ? memrchr(target, '/', (size_t)length) : NULL;
	r->on_root_bus = false;
	r->placed = slash ? dev : NULL;
	if (!slash)
		return;
	*slash = '\0';
	if (p2p_address_parse(basename(target), &address) && address >> 8 < dev->address >> 8) {
		dev->parent = p2p_snapshot_find(r->snap, address);
		dev->gap = !dev->parent;
	}
	r->on_root_bus = startswith(basename(target), "pci") && strchr(basename(target), ':');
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

/*
 * All ones is no reading to keep: the device may be back. Some always answer so part of the way
 * in, though, so that earns only one more look.
 */
static bool deserves_waking(const struct p2p_device *before)
{
	return before->regs.gone || (before->regs.silence.value && !before->asleep);
}

static void read_registers(struct reader *r, int folder, struct p2p_device *dev,
			   enum p2p_extent extent)
{
	const struct p2p_snapshot *previous = r->request->previous;
	const struct p2p_device *before =
		previous ? p2p_snapshot_find(previous, dev->address) : NULL;
	struct stat st;

	if (dev->asleep && r->request->let_sleep && !(before && deserves_waking(before))) {
		if (before && before->instance == dev->instance)
			dev->regs = before->regs;
		return;
	}
	/* libpci opens by path, and would follow a link out of --root. */
	if (fstatat(folder, "config", &st, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(st.st_mode))
		return;

	struct pci_dev *handle =
		pci_get_dev(r->pci, (int)P2P_DOMAIN(dev->address), (int)P2P_BUS(dev->address),
			    (int)P2P_SLOT(dev->address), (int)P2P_FUNCTION(dev->address));
	p2p_registers_decode(&dev->regs, extent, config_read, handle);
	pci_free_dev(handle);
}

/* Judged by the class alone, at first: a display controller's maker decides if it is a GPU. */
static bool may_be_peer(const struct reader *r, const struct p2p_device *dev)
{
	return !dev->virtual_function &&
	       (!dev->class_code || (!dev->vendor && dev->class_code >> 16 == 0x03) ||
		r->request->classes & 1U << p2p_hardware_class(r->request->hardware, dev));
}

/* Reads a bridge or a possible peer. */
static void read_further(struct reader *r, int folder, struct p2p_device *dev)
{
	bool bridge = p2p_device_is_bridge(dev);
	struct stat st;

	dev->in_full |= !bridge || r->read_all;
	dev->instance = fstat(folder, &st) == 0 ? st.st_ino : 0;
	p2p_sysfs_read_power(folder, dev);
	if (!bridge)
		p2p_sysfs_read_peer(r->request->root, folder, &r->snap->host, dev);
	read_registers(r, folder, dev, dev->in_full ? P2P_READ_ALL : P2P_READ_ACS);
	if (!dev->vendor || !dev->class_code) {
		dev->vendor = dev->regs.vendor;
		dev->device = dev->regs.device;
		dev->class_code = dev->class_code ?: dev->regs.class_code;
	}
	if (!dev->vendor || !dev->device)
		p2p_sysfs_read_ids(folder, dev);
	if (dev->in_full)
		p2p_sysfs_read_errors(folder, dev);
}

/* Returns whether the function is still there. */
static bool read_device(struct reader *r, struct p2p_device *dev)
{
	find_parent(r, dev);
	p2p_sysfs_read_class(r->request->root, dev);

	/* Most of a server's functions are parts of its processors, and below no port of ours. */
	bool bridge = p2p_device_is_bridge(dev);
	if (r->on_root_bus && P2P_DEVFN(dev->address) && !bridge && !may_be_peer(r, dev))
		return true;

	AUTO(closep) int folder = p2p_sysfs_open(r->request->root, dev, "", O_PATH | O_DIRECTORY);
	if (folder < 0 && folder != -ENOENT)
		r->snap->incomplete =
			p2p_format(&r->snap->arena, "%s cannot be read (%s)", dev->label,
				   folder == -EXDEV ? "it links to a place outside --root"
						    : strerror(-folder));
	if (folder < 0)
		return false;

	p2p_sysfs_read_owner(folder, &r->snap->arena, dev);
	if (!bridge) /* a bridge's registers are read anyway, and have them */
		p2p_sysfs_read_ids(folder, dev);
	if (!bridge && !may_be_peer(r, dev))
		return true;
	read_further(r, folder, dev);
	/* Removal takes the files away one by one; half a device would look like a fault. */
	return p2p_has_at(folder, "config") || p2p_has_at(folder, "vendor");
}

static void PRINTF(1, 2) pci_ignore(char *format, ...)
{
}

/* With no scan, no pci_fill_info() and aligned reads, only running out of memory gets here. */
static __attribute__((noreturn)) void PRINTF(1, 2) pci_abort(char *format, ...)
{
	abort();
}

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

static void drop_removed(struct p2p_snapshot *snap)
{
	size_t kept = 0;

	EACH(item, snap->devices) {
		struct p2p_device *dev = *item;

		if (dev->parent && dev->parent->removed) {
			dev->parent = NULL;
			dev->gap = true;
		}
		if (!dev->removed)
			snap->devices.items[kept++] = dev;
	}
	snap->devices.count = kept;
}

static void read_devices(const struct p2p_sysfs_request *request, struct p2p_snapshot *snap)
{
	struct reader r = {
		.request = request,
		.snap = snap,
		.pci = pci_open(request->root),
		.devices = p2p_root_open(request->root, P2P_SYSFS_DEVICES, O_PATH),
		.read_all = request->classes & 1U << P2P_CLASS_NONE,
	};

	/* Children come first: reading one resumes the port above it, which turns ACS on. */
	for (size_t i = snap->devices.count; i-- > 0;) {
		struct p2p_device *dev = snap->devices.items[i];

		dev->removed = !read_device(&r, dev);
		if (dev->parent)
			dev->parent->in_full |= dev->in_full;
		else if (dev->in_full && !r.on_root_bus)
			r.read_all = true;
	}
	drop_removed(snap);
	closep(&r.devices);
	pci_cleanup(r.pci);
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

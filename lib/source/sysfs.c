/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The walk over a running machine's functions: in what order, and how much of each. */

#include <limits.h>
#include <sys/stat.h>

#include "cmdline/reservation.h"
#include "source/attributes.h"
#include "source/drivers.h"
#include "source/host.h"
#include "source/infer.h"
#include "source/kfd.h"
#include "source/modprobe.h"
#include "source/nvml.h"
#include "source/sysfs.h"

/* The walk's own notes about a function. */
struct visit {
	bool in_full; /* it may be a peer, or above one */
	bool removed;
};

struct reader {
	const struct p2p_sysfs_request *request;
	struct p2p_facts *facts;
	int devices;
	struct visit *visits; /* one for each function */

	const struct p2p_function *placed; /* the last function whose parent was looked up */
	bool on_root_bus;                  /* that function is known to be on a root bus */
	bool read_all;                     /* any bridge may be on a peer's path */
};

static struct visit *visit_of(const struct reader *r, const struct p2p_function *fn)
{
	return &r->visits[p2p_facts_position(r->facts, fn->address)];
}

/* Follows the kernel's own tree, which holds even when a bridge's registers cannot be read. */
static void find_parent(struct reader *r, struct p2p_function *fn)
{
	char target[PATH_MAX];
	p2p_address address;

	if (r->placed && r->placed->address >> 8 == fn->address >> 8) {
		fn->parent = r->placed->parent;
		fn->gap = r->placed->gap;
		return;
	}

	ssize_t length = readlinkat(r->devices, fn->label, target, sizeof(target) - 1);
	char *slash = length > 0 ? memrchr(target, '/', (size_t)length) : NULL;
	r->on_root_bus = false;
	r->placed = slash ? fn : NULL;
	if (!slash)
		return;
	*slash = '\0';
	if (p2p_address_parse(basename(target), &address) && address >> 8 < fn->address >> 8) {
		fn->parent = p2p_facts_find(r->facts, address);
		fn->gap = !fn->parent;
	}
	r->on_root_bus = startswith(basename(target), "pci") && strchr(basename(target), ':');
}

/*
 * A function that read as all ones is read again even if it sleeps, since it may have come back.
 * Some always read so past a certain offset, so those are woken only once.
 */
static bool deserves_waking(const struct p2p_function *before)
{
	return before->regs.gone || (before->regs.unreadable.value && !before->asleep);
}

static void read_registers(struct reader *r, int folder, struct p2p_function *fn,
			   enum p2p_extent extent)
{
	const struct p2p_facts *previous = r->request->previous;
	const struct p2p_function *before = previous ? p2p_facts_find(previous, fn->address) : NULL;

	if (fn->asleep && previous && !(before && deserves_waking(before))) {
		fn->left_asleep = true;
		if (before && before->instance == fn->instance)
			fn->regs = before->regs;
		return;
	}

	p2p_sysfs_read_registers(folder, extent, &fn->regs);
}

/* Until its IDs are read, any display controller may be a GPU. */
static bool may_be_peer(const struct reader *r, const struct p2p_function *fn)
{
	const struct p2p_hardware *hw = r->request->hardware;
	unsigned classes = 1U << p2p_hardware_class(hw, fn);

	if (fn->virtual_function)
		return false;
	if (!fn->class_code || (!fn->vendor && fn->class_code >> 16 == 0x03))
		return true;
	if (p2p_hardware_is_rdma(hw, fn))
		classes |= 1U << P2P_CLASS_RDMA;
	return r->request->classes & classes;
}

/* Only their IDs and files tell an RDMA NIC from other NICs, and an NVSwitch from other bridges. */
static bool needs_identifying(const struct reader *r, const struct p2p_function *fn)
{
	return p2p_hardware_class(r->request->hardware, fn) == P2P_CLASS_NIC ||
	       fn->class_code >> 8 == 0x0680;
}

/* Reads a bridge or a possible peer. */
static void read_further(struct reader *r, int folder, struct p2p_function *fn)
{
	bool bridge = p2p_function_is_bridge(fn);
	struct visit *visit = visit_of(r, fn);
	struct stat st;

	visit->in_full |= !bridge || r->read_all;
	fn->instance = fstat(folder, &st) == 0 ? st.st_ino : 0;
	p2p_sysfs_read_power(folder, fn);
	if (!bridge)
		p2p_sysfs_read_peer(r->request->root, folder, &r->facts->host, fn);
	read_registers(r, folder, fn, visit->in_full ? P2P_READ_ALL : P2P_READ_ACS);
	if (!fn->vendor || !fn->class_code) {
		fn->vendor = fn->regs.vendor;
		fn->device = fn->regs.device;
		fn->class_code = fn->class_code ?: fn->regs.class_code;
	}
	if (!fn->vendor || !fn->device)
		p2p_sysfs_read_ids(folder, fn);
	if (visit->in_full)
		p2p_sysfs_read_errors(folder, fn);
}

/*
 * The previous reading, whose class and IDs still hold. NULL if the kernel has removed and added
 * the function since: sysfs then gives its link a new inode number.
 */
static const struct p2p_function *find_unchanged(const struct reader *r,
						 const struct p2p_function *fn)
{
	const struct p2p_facts *previous = r->request->previous;
	const struct p2p_function *before = previous ? p2p_facts_find(previous, fn->address) : NULL;

	return before && before->listing == fn->listing && before->class_code ? before : NULL;
}

static void read_endpoint_ids(int folder, const struct p2p_function *before,
			      struct p2p_function *fn)
{
	if (before && before->vendor && before->device) {
		fn->vendor = before->vendor;
		fn->device = before->device;
	} else {
		p2p_sysfs_read_ids(folder, fn);
	}
}

/* The kernel may still be setting up a function that has no driver. */
static void read_nature(int folder, const struct p2p_function *before, struct p2p_function *fn)
{
	if (before && before->driver) {
		fn->removable = before->removable;
		fn->virtual_function = before->virtual_function;
		fn->sriov = before->sriov;
	} else {
		p2p_sysfs_read_nature(folder, fn);
	}
}

/* Returns whether the function is still there. */
static bool read_device(struct reader *r, struct p2p_function *fn)
{
	const struct p2p_function *before = find_unchanged(r, fn);

	find_parent(r, fn);
	if (before)
		fn->class_code = before->class_code;
	else
		p2p_sysfs_read_class(r->request->root, fn);

	/* Most of a server's functions are parts of its processors, and below no port of ours. */
	bool bridge = p2p_function_is_bridge(fn);
	if (r->on_root_bus && P2P_DEVFN(fn->address) && !bridge && !may_be_peer(r, fn) &&
	    !needs_identifying(r, fn))
		return true;

	AUTO(closep) int folder = p2p_sysfs_open(r->request->root, fn, "", O_PATH | O_DIRECTORY);
	if (folder < 0 && folder != -ENOENT)
		r->facts->incomplete =
			p2p_format(&r->facts->arena, "%s cannot be read (%s)", fn->label,
				   folder == -EXDEV ? "it links to a place outside --root"
						    : strerror(-folder));
	if (folder < 0)
		return false;

	read_nature(folder, before, fn);
	p2p_sysfs_read_owner(r->request->root, folder, &r->facts->arena, fn);
	if (!bridge) /* a bridge's IDs come with its registers, which are read anyway */
		read_endpoint_ids(folder, before, fn);
	if (p2p_hardware_class(r->request->hardware, fn) == P2P_CLASS_NIC)
		p2p_sysfs_read_rdma_name(r->request->root, &r->facts->arena, fn);
	if (!bridge && !may_be_peer(r, fn))
		return true;
	read_further(r, folder, fn);
	/* Removal takes the files away one by one; half a device would look like a fault. */
	return p2p_has_at(folder, "config") || p2p_has_at(folder, "vendor");
}

static void add_listed(struct p2p_facts *facts, const struct dirent *entry)
{
	p2p_address address;

	if (!p2p_address_parse(entry->d_name, &address))
		return;

	struct p2p_function *fn = p2p_facts_add(facts, address);
	if (fn && streq(fn->label, entry->d_name))
		fn->listing = entry->d_ino;
	else if (fn) /* the kernel never spells an address that way */
		facts->functions.count--;
}

static int list_devices(const struct p2p_root *root, struct p2p_facts *facts)
{
	AUTO(closedirp) DIR *folder = NULL;
	const struct dirent *entry;

	int r = p2p_root_open_folder(root, P2P_SYSFS_DEVICES, &folder);
	if (r < 0)
		return r;
	while ((r = p2p_folder_next(folder, &entry)) > 0)
		add_listed(facts, entry);
	/* With only a part of the list, a port could be opened above a guest that is left out. */
	if (r < 0)
		facts->functions.count = 0;
	p2p_facts_sort(facts);
	return r;
}

static void drop_removed(const struct reader *r)
{
	struct p2p_facts *facts = r->facts;
	size_t kept = 0;

	EACH(item, facts->functions) {
		struct p2p_function *fn = *item;

		if (fn->parent && visit_of(r, fn->parent)->removed) {
			fn->parent = NULL;
			fn->gap = true;
		}
	}
	for (size_t i = 0; i < facts->functions.count; i++)
		if (!r->visits[i].removed)
			facts->functions.items[kept++] = facts->functions.items[i];
	facts->functions.count = kept;
}

static void read_devices(const struct p2p_sysfs_request *request, struct p2p_facts *facts)
{
	struct visit *visits = p2p_alloc(&facts->arena, facts->functions.count, sizeof(*visits));

	if (!visits)
		return;

	struct reader r = {
		.visits = visits,
		.request = request,
		.facts = facts,
		.devices = p2p_root_open(request->root, P2P_SYSFS_DEVICES, O_PATH),
		.read_all = request->classes & 1U << P2P_CLASS_NONE,
	};

	/* Children come first: reading one resumes the port above it, which turns ACS on. */
	for (size_t i = facts->functions.count; i-- > 0;) {
		struct p2p_function *fn = facts->functions.items[i];

		visits[i].removed = !read_device(&r, fn);
		if (fn->parent)
			visit_of(&r, fn->parent)->in_full |= visits[i].in_full;
		else if (visits[i].in_full && !r.on_root_bus)
			r.read_all = true;
	}
	drop_removed(&r);
	closep(&r.devices);
}

static void read_modprobe_reservations(const struct p2p_root *root, struct p2p_facts *facts)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};

	p2p_reservations_mark(facts, p2p_modprobe_options(root, &scratch));
	facts->arena.failed |= scratch.failed;
}

int p2p_sysfs_read(const struct p2p_sysfs_request *request, struct p2p_facts **ret,
		   struct p2p_error *err)
{
	static const struct p2p_source sysfs = {
		.provides = P2P_PROVIDES_ALL & ~P2P_PROVIDES_KERNEL_LOG, /* the log is read later */
		.unread_remedy = P2P_SYSFS_UNREAD_REMEDY,
		.incomplete_remedy = P2P_SYSFS_INCOMPLETE_REMEDY,
	};
	AUTO(p2p_facts_freep) struct p2p_facts *facts = p2p_facts_new(sysfs);

	if (!facts)
		return p2p_fail_memory(err);
	p2p_host_read(request->root, &facts->arena, &facts->host);

	int r = list_devices(request->root, facts);
	if (r < 0)
		facts->incomplete =
			p2p_format(&facts->arena, "%s" P2P_SYSFS_DEVICES " cannot be read (%s)",
				   p2p_import(&facts->arena, request->root->path), strerror(-r));
	read_devices(request, facts);
	read_modprobe_reservations(request->root, facts);
	p2p_kfd_read(request->root, facts);
	p2p_drivers_read(request->root, request->hardware, facts);
	p2p_nvml_read_stored(request->root, facts);
	p2p_xgmi_read_hives(request->root, facts);
	if (facts->arena.failed)
		return p2p_fail_memory(err);
	p2p_facts_infer(facts, request->hardware);
	*ret = STEAL(facts);
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What a source saw of one machine at one moment. Only sources write to these. */

#include "base/arena.h"
#include "model/address.h"
#include "model/boot.h"
#include "model/gpu-table.h"
#include "model/group-test.h"
#include "model/job-log.h"
#include "model/nvml.h"
#include "model/preparation.h"
#include "model/registers.h"

#define P2P_MAX_FUNCTIONS 65536

enum p2p_iommu {
	P2P_IOMMU_UNKNOWN,
	P2P_IOMMU_PASSTHROUGH,
	P2P_IOMMU_TRANSLATED,
	P2P_IOMMU_OFF,
};

/* The value of power/control. */
enum p2p_power {
	P2P_POWER_UNKNOWN,
	P2P_POWER_AUTO,
	P2P_POWER_ON,
};

extern const char *const p2p_iommu_names[];
extern const char *const p2p_power_names[];

/* A BAR as the kernel sees it. */
struct p2p_bar {
	enum p2p_tristate assigned;
	bool io, prefetchable; /* only sysfs gives these */
	uint64_t start, bytes;
};

/* What ROCm calls a GPU, or one partition of it. */
struct p2p_kfd_number {
	uint32_t number;
};

/* One PCI function. */
struct p2p_function {
	p2p_address address;
	char label[20];                    /* the address as text */
	const struct p2p_function *parent; /* the bridge above; it always sorts first */
	bool gap; /* bridges between it and its parent, or its root, are missing from the source */

	uint16_t vendor, device; /* 0 where a name is all that is known */
	bool id_guessed;         /* `device` is one of several with this name */
	uint32_t class_code;
	const char *name;
	struct p2p_registers regs;
	struct p2p_bar bar[P2P_BARS];

	uint32_t numa; /* the node plus one; 0 for no data */
	enum p2p_iommu iommu;
	uint32_t iommu_group; /* its number plus one; 0 for none */
	uint32_t iommu_faults;
	const char *driver, *driver_override;
	bool shown_driverless; /* pasted text shows that no driver is bound */
	bool vfio_device;      /* a VFIO driver has it, whatever that driver's name */
	bool mediated;         /* it keeps its own driver, and lends a part of itself to a guest */
	bool reserved_at_boot; /* a module's option sets it aside, and no driver has it yet */
	bool sriov;            /* it can make virtual functions */
	bool virtual_function, removable;
	bool asleep, busy;
	bool boot_vga;    /* the firmware has drawn its console on it */
	bool left_asleep; /* its registers were not read now, since that would have woken it */
	enum p2p_power power;
	uint64_t vram;
	uint64_t aer_correctable, aer_nonfatal, aer_fatal;
	const char *rdma_name; /* such as mlx5_0 */
	bool rdma_by_maker;    /* no driver shows, and its maker's NICs all have RDMA */

	struct p2p_nvml_answers nvml;
	bool drives_display; /* looked for only on a GPU that NVML has answered for */
	bool in_use;         /* NVML has just said that a process computes on it */
	bool kfd_node;       /* KFD lists it, and its links could be read */
	bool kfd_left_out;   /* amdgpu is bound, but KFD has no node for this GPU */
	bool kfd_no_atomics; /* KFD says that its PCIe atomics do not reach the processor */
	LIST(struct p2p_kfd_number) kfd_numbers;
	struct p2p_addresses kfd_links;
	struct p2p_addresses fabric_links; /* what its NVLinks or xGMI links lead to */
	bool fabric_links_known;           /* a pasted table lists its link to every other GPU */
	bool nvlinks_known;
	uint8_t nvlinks_up, nvlinks_down;
	uint64_t listing;  /* the inode of its link in the kernel's list of devices */
	uint64_t instance; /* of a bridge or peer; changes when the kernel enumerates it again */
	uint64_t binding;  /* of a peer; changes when a driver binds to it again */
};

#define P2P_XIDS 256

/* A bit for each of NVIDIA's error codes. */
struct p2p_xids {
	uint8_t bits[P2P_XIDS / 8];
};

/* What the kernel has logged in this boot about one address, which may no longer be listed. */
struct p2p_logged {
	p2p_address address;
	uint32_t aer_fatal, aer_nonfatal;
	uint32_t iommu_faults; /* a listed function has its own count */
	bool fell_off_bus;
	bool no_atomics;
	bool page_fault, reset; /* by amdgpu or xe; a job that timed out counts as a reset */
	struct p2p_addresses refused_peers; /* amdgpu has refused these access to its memory */
	struct p2p_xids xids;

	/* From a log that may be of an earlier boot. */
	bool fell_off_bus_earlier;
	struct p2p_xids earlier_xids;
};

struct p2p_host {
	const char *hostname, *board, *product, *boot_id;
	const char *bios, *kernel, *cmdline;
	enum p2p_loader loader;
	uint16_t cpu_vendor; /* as a PCI vendor ID */
	uint32_t cpu_family;
	bool arm, virtual_machine, xen, lockdown, iommu_present;
	bool iommu_groups; /* pasted text shows IOMMU groups, which do not tell the mode */
	enum p2p_tristate efi, above_4g;
	enum p2p_tristate amdgpu_p2p_built, amdgpu_p2p_enabled;
	const char *amdgpu_version; /* only AMD's DKMS driver has one */
	enum p2p_tristate nvidia_rebar, nvidia_open;
	bool nvidia_p2p_forced, nvidia_p2p_off; /* by the registry key ForceP2P */
	bool nvidia_pcie_only;                  /* RMForceP2PType rules NVLink out */
	bool nvidia_rdma_forced; /* the driver's topology test for RDMA is overridden */
	enum p2p_tristate nvidia_peer_memory, amd_peer_memory; /* what RDMA uses if not dma-buf */
	enum p2p_tristate fabric_manager; /* whether it runs; looked for only with an NVSwitch */
	const char *nvidia_version;
	bool drivers_loading; /* a GPU that lacks its driver or its KFD node may yet get it */
};

/*
 * Kinds of fact that a source always carries. If one of them is missing all the same, it could not
 * be read. If a fact of another kind is missing, the source just does not have it.
 */
enum p2p_provides {
	P2P_PROVIDES_TREE = 1 << 0, /* the kernel's own list of functions, with their parents */
	P2P_PROVIDES_CPU = 1 << 1,  /* its maker and family, and whether it is virtual */
	P2P_PROVIDES_BAR_SIZES = 1 << 2, /* also of BARs that cannot be resized */
	P2P_PROVIDES_IOMMU_MODE = 1 << 3,
	P2P_PROVIDES_DRIVERS = 1 << 4, /* which are bound, and their versions and options */
	P2P_PROVIDES_ERROR_COUNTS = 1 << 5,
	P2P_PROVIDES_CMDLINE = 1 << 6,
	P2P_PROVIDES_IDENTITY = 1 << 7, /* the names that a policy's `machine` matches */
	P2P_PROVIDES_HOTPLUG = 1 << 8,  /* it is the running machine, whose tree may be changing */
	P2P_PROVIDES_KERNEL_LOG = 1 << 9, /* Xid and other errors, if the log could be read */
	P2P_PROVIDES_XGMI = 1 << 10,
	P2P_PROVIDES_RDMA = 1 << 11, /* the NICs' names, and the peer-memory modules */
	P2P_PROVIDES_ALL = (1 << 12) - 1,
};

/* Which facts a source carries, and what the user should do when some are missing. */
struct p2p_source {
	unsigned provides;
	const char *unread_remedy;     /* for registers that are missing */
	const char *incomplete_remedy; /* for functions that are missing */
	const char *remedy_command;    /* the command that follows either text, or NULL */
};

/* How this boot is worse than an earlier one. */
struct p2p_regression {
	const char *summary; /* NULL if it is not */
	bool lost_device; /* or its driver, since the last boot; no other finding would show that */
};

struct p2p_facts {
	struct p2p_arena arena;
	struct p2p_source source;
	const char *incomplete; /* why functions may be missing, or NULL */
	bool may_be_cut;  /* lspci output, which could lack whole root buses and not show it */
	bool lacks_lspci; /* pasted text with only tables or logs */
	struct p2p_host host;
	LIST(struct p2p_function *) functions; /* by address, once sorted */
	LIST(struct p2p_logged) log;
	LIST(struct p2p_transfer) transfers;
	LIST(struct p2p_group_test) group_tests;
	struct p2p_fixed_parameters fixed;
	bool fix_is_unfinished; /* `fixed` is then empty: the next boot may lack its parameters */
	struct p2p_regression regression;
	struct p2p_preparation preparation;
	struct p2p_gpu_table tables[P2P_SMI_TOOLS]; /* only from pasted text */
	const struct p2p_job_log *job;              /* likewise; or NULL */
};

struct p2p_facts *p2p_facts_new(struct p2p_source source);
void p2p_facts_free(struct p2p_facts *facts);
DEFINE_AUTO(struct p2p_facts *, p2p_facts_free)

/* NULL if out of memory. */
struct p2p_function *p2p_facts_add(struct p2p_facts *facts, p2p_address address);
void p2p_facts_sort(struct p2p_facts *facts);

/* The index of the first function at or after this address; the count if there is none. */
size_t p2p_facts_position(const struct p2p_facts *facts, p2p_address address);
/* NULL if there is no such function. Only the source that fills the facts in may edit one. */
const struct p2p_function *p2p_facts_find(const struct p2p_facts *facts, p2p_address address);
struct p2p_function *p2p_facts_edit(struct p2p_facts *facts, p2p_address address);

/*
 * A later reading starts as a fork of the earlier one, which must outlive it. The two share their
 * functions, so change one only through p2p_facts_amend(), which copies it. Both may give NULL.
 */
struct p2p_facts *p2p_facts_fork(const struct p2p_facts *earlier);
struct p2p_function *p2p_facts_amend(struct p2p_facts *fork, p2p_address address);

static inline bool p2p_facts_provide(const struct p2p_facts *facts, enum p2p_provides kind)
{
	return facts->source.provides & kind;
}

static inline bool p2p_function_is_bridge(const struct p2p_function *fn)
{
	return fn->class_code >> 8 == 0x0604;
}

static inline bool p2p_function_in(const struct p2p_function *fn, struct p2p_ids ids)
{
	return p2p_ids_have(ids, fn->vendor, fn->device);
}

/* Whether it is bound to or reserved for a driver that hands devices to guests. */
bool p2p_function_is_guest(const struct p2p_function *fn);

/* For a source. The entry is added if there is none. NULL if out of memory. */
struct p2p_logged *p2p_facts_edit_log(struct p2p_facts *facts, p2p_address address);

/* All zero for an address about which nothing was logged. */
struct p2p_logged p2p_facts_logged(const struct p2p_facts *facts, p2p_address address);

static inline bool p2p_xids_have(const struct p2p_xids *xids, unsigned xid)
{
	return xids->bits[xid / 8] & 1U << xid % 8;
}

static inline void p2p_xids_add(struct p2p_xids *xids, uint64_t xid)
{
	if (xid < P2P_XIDS)
		xids->bits[xid / 8] |= 1U << xid % 8;
}

/* What NVIDIA's driver says of P2P between two GPUs. */
enum p2p_nvml_status p2p_nvml_status_between(const struct p2p_function *a,
					     const struct p2p_function *b);

/* Its vendor and device ID, as in 1000:c010. */
struct p2p_label p2p_function_id(const struct p2p_function *fn);

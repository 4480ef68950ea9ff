/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/arena.h"
#include "pci/address.h"
#include "pci/registers.h"

#define P2P_MAX_FUNCTIONS 65536

enum p2p_class {
	P2P_CLASS_NONE,
	P2P_CLASS_GPU,
	P2P_CLASS_NIC,
	P2P_CLASS_NVME,
};

enum p2p_iommu {
	P2P_IOMMU_UNKNOWN,
	P2P_IOMMU_PASSTHROUGH,
	P2P_IOMMU_TRANSLATED,
	P2P_IOMMU_OFF,
};

enum p2p_power {
	P2P_POWER_UNKNOWN,
	P2P_POWER_AUTO,
	P2P_POWER_ON,
};

enum p2p_source {
	P2P_SOURCE_SYSFS, /* directly, or through a capture */
	P2P_SOURCE_LSPCI,
};

extern const char *const p2p_class_names[], *const p2p_iommu_names[], *const p2p_power_names[];

struct p2p_device {
	/* What a source fills in. */
	p2p_address address;
	struct p2p_device *parent; /* the bridge above; it always sorts first */
	uint16_t vendor, device;   /* 0 where a name is all that is known */
	bool id_guessed;           /* `device` is one of several with this name */
	uint32_t class_code;
	const char *name;
	struct p2p_registers regs;
	struct p2p_bar {
		enum p2p_fact assigned;
		uint64_t start, bytes; /* the kernel's view */
	} bar[P2P_BARS];
	uint32_t numa; /* the node plus one; 0 for no data */
	enum p2p_iommu iommu;
	uint32_t iommu_faults;
	const char *driver, *driver_override;
	bool vfio_device; /* a VFIO driver has it, whatever that driver's name */
	bool virtual_function, removable;
	bool acs_misplaced; /* the source took the control word from the wrong offset */
	bool asleep, busy;
	enum p2p_power power;
	uint64_t vram;
	uint64_t aer_correctable, aer_nonfatal, aer_fatal;
	bool kfd_node; /* KFD lists it, and its links could be read */
	LIST(p2p_address) kfd_links;
	uint64_t instance; /* changes when the kernel enumerates it again */

	/* Only while sysfs is being read. */
	bool in_full; /* it may be a peer, or above one */
	bool removed;

	/* What p2p_snapshot_resolve() derives. */
	char label[20];
	enum p2p_type type; /* inferred from the tree where the registers are unread */
	enum p2p_class class;
	const struct p2p_family *family;
	const struct p2p_model *model;
	struct p2p_device *card;        /* the topmost bridge inside its card, or itself */
	const struct p2p_device *guest; /* a function at or below it that VFIO has or will get */
	unsigned classes_below;         /* a bit for each enum p2p_class */
	unsigned depth, children;
	bool in_card, external, chipset;
	bool gap; /* bridges between it and its parent, or its root, are missing from the source */

	/* What a pass adds. */
	bool guarded;               /* giving it to a guest would hold a port that we manage */
	bool on_path;               /* it is a peer, or a bridge above one */
	bool on_route;              /* some pair's traffic crosses it */
	struct p2p_record *history; /* only in the daemon, and only if `on_path` */
};

struct p2p_host {
	const char *hostname, *board, *product, *boot_id;
	const char *kernel, *cmdline;
	uint16_t cpu_vendor; /* as a PCI vendor ID */
	uint32_t cpu_family;
	bool arm, virtual_machine, lockdown, iommu_present;
	enum p2p_fact efi, above_4g;
	enum p2p_fact amdgpu_p2p_built, amdgpu_p2p_enabled;
	enum p2p_fact nvidia_rebar;
	const char *nvidia_version;
};

/* One machine at one moment. */
struct p2p_snapshot {
	struct p2p_arena arena;
	enum p2p_source source;
	bool from_file;
	const char *incomplete; /* why devices may be missing, or NULL */
	struct p2p_host host;
	LIST(struct p2p_device *) devices; /* by address, once sorted */
};

struct p2p_snapshot *p2p_snapshot_new(void);
void p2p_snapshot_free(struct p2p_snapshot *snap);
DEFINE_AUTO(struct p2p_snapshot *, p2p_snapshot_free)

struct p2p_device *p2p_snapshot_add(struct p2p_snapshot *snap, p2p_address address);
void p2p_snapshot_sort(struct p2p_snapshot *snap);

/* The function at this address or, for _from, the first at or after it. NULL if there is none. */
struct p2p_device *p2p_snapshot_find(const struct p2p_snapshot *snap, p2p_address address);
struct p2p_device *p2p_snapshot_find_from(const struct p2p_snapshot *snap, p2p_address address);

static inline bool p2p_device_is_bridge(const struct p2p_device *dev)
{
	return dev->class_code >> 8 == 0x0604;
}

/* A root or downstream port that has ACS, or may have. */
bool p2p_device_is_port(const struct p2p_device *dev);
bool p2p_device_is_guest(const struct p2p_device *dev);
bool p2p_device_redirects(const struct p2p_device *dev);
const struct p2p_device *p2p_device_top(const struct p2p_device *dev);
struct p2p_label p2p_device_id(const struct p2p_device *dev);

/* 0000:00:03.0/00.0/04.0: the kernel's name for a place, which bus renumbering leaves alone. */
const char *p2p_device_path(struct p2p_arena *arena, const struct p2p_device *dev);

/* What a guest below this port could reach: the topmost switch above it, or the port itself. */
const struct p2p_device *p2p_device_scope(const struct p2p_device *port);

/* Whether `dev` is `below` or lies above it. False for a NULL `below`. */
bool p2p_device_leads_to(const struct p2p_device *dev, const struct p2p_device *below);

/* Whether every bridge above it is known. If not, as in mid-removal, neither is its place. */
bool p2p_device_is_placed(const struct p2p_device *dev);

/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What booted the machine, and what `p2pctl fix` has asked of the next boot. */

#include "base/macro.h"

enum p2p_loader {
	P2P_LOADER_NOT_SEEN, /* the source does not say */
	P2P_LOADER_UNKNOWN,
	P2P_LOADER_GRUB, /* as Debian, Ubuntu and Proxmox set it up */
	P2P_LOADER_SYSTEMD_BOOT,
	P2P_LOADER_OTHER_GRUB,
	P2P_LOADER_ARCH_SYSTEMD_BOOT,
	P2P_LOADER_GRUBBY, /* GRUB with a file for each entry, as on Fedora and RHEL */
	P2P_LOADER_SUSE,
	P2P_LOADER_KERNELSTUB,
	P2P_LOADER_PROXMOX_GRUB, /* under proxmox-boot-tool */
	P2P_LOADER_PROXMOX_SYSTEMD_BOOT,
	P2P_LOADER_OSTREE,
	P2P_LOADER_NIXOS,
	P2P_LOADER_UKI,
};

extern const char *const p2p_loader_names[];

/* Whether `p2pctl fix` changes it. For the rest it prints the commands. */
static inline bool p2p_loader_is_automatic(enum p2p_loader loader)
{
	return loader == P2P_LOADER_GRUB || loader == P2P_LOADER_SYSTEMD_BOOT ||
	       loader == P2P_LOADER_GRUBBY || loader == P2P_LOADER_KERNELSTUB ||
	       loader == P2P_LOADER_PROXMOX_GRUB || loader == P2P_LOADER_PROXMOX_SYSTEMD_BOOT;
}

/* Whether `p2pctl fix` is known to be unable to change it. A file shows no loader. */
static inline bool p2p_loader_is_out_of_reach(enum p2p_loader loader)
{
	return loader != P2P_LOADER_NOT_SEEN && !p2p_loader_is_automatic(loader);
}

struct p2p_fixed_parameter {
	const char *text;
	bool removed;
	const char *codes;   /* of the findings that it was to end, separated by spaces */
	const char *boot_id; /* in which it was fixed */
	uint64_t date;
};

struct p2p_fixed_parameters {
	struct p2p_fixed_parameter *items;
	size_t count;
};

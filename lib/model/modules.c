/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/modules.h"

static const struct {
	uint16_t vendor;
	uint16_t device; /* 0 for any */
	const char *names;
} known[] = {
	{ P2P_VENDOR_AMD, 0, "amdgpu radeon snd_hda_intel" },
	{ P2P_VENDOR_INTEL, 0, "i915 xe snd_hda_intel" },
	/* Debian calls NVIDIA's module nvidia_current or nvidia_current_open. */
	{ P2P_VENDOR_NVIDIA, 0,
	  "nvidia nvidia_current nvidia_current_open nvidia_drm nvidia_modeset nvidia_uvm nouveau nova_core snd_hda_intel" },
	{ 0x1000, 0x00b2, "mpt3sas" }, /* a Broadcom switch's management function */
	{ 0x10b5, 0x87d0, "plx_dma" },
	{ 0x11f8, 0, "switchtec" },
};

void p2p_modules_add(struct p2p_arena *arena, uint16_t vendor, uint16_t device,
		     struct p2p_strings *modules)
{
	for (size_t i = 0; i < ELEMENTS(known); i++) {
		if (known[i].vendor != vendor || (known[i].device && known[i].device != device))
			continue;

		struct p2p_strings names = p2p_split(arena, known[i].names, ' ');
		EACH(name, names)
			if (!p2p_strings_have(*modules, *name))
				P2P_APPEND(arena, *modules, *name);
	}
}

struct p2p_strings p2p_modules_of(struct p2p_arena *arena, const struct p2p_function *fn)
{
	struct p2p_strings modules = {};

	p2p_modules_add(arena, fn->vendor, fn->device, &modules);
	return modules;
}

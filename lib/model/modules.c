/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/modules.h"

static const struct {
	uint16_t vendor; /* 0 for any */
	const char *name;
} card_modules[] = {
	{ P2P_VENDOR_AMD, "amdgpu" },
	{ P2P_VENDOR_AMD, "radeon" },
	{ P2P_VENDOR_INTEL, "i915" },
	{ P2P_VENDOR_INTEL, "xe" },
	{ P2P_VENDOR_NVIDIA, "nouveau" },
	{ P2P_VENDOR_NVIDIA, "nova_core" },
	{ P2P_VENDOR_NVIDIA, "nvidia" },
	{ P2P_VENDOR_NVIDIA, "nvidia_current" }, /* Debian's names */
	{ P2P_VENDOR_NVIDIA, "nvidia_current_open" },
	{ P2P_VENDOR_NVIDIA, "nvidia_drm" },
	{ P2P_VENDOR_NVIDIA, "nvidia_modeset" },
	{ P2P_VENDOR_NVIDIA, "nvidia_uvm" },
	{ 0, "snd_hda_intel" },
};

void p2p_card_modules_add(struct p2p_arena *arena, uint16_t vendor, struct p2p_strings *modules)
{
	for (size_t i = 0; i < ELEMENTS(card_modules); i++) {
		bool applies = !card_modules[i].vendor || card_modules[i].vendor == vendor;

		if (applies && !p2p_strings_have(*modules, card_modules[i].name))
			P2P_APPEND(arena, *modules, card_modules[i].name);
	}
}

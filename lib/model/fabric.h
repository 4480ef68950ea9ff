/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Links between GPUs that bypass PCIe. */

#include "model/snapshot.h"

enum p2p_transport {
	P2P_TRANSPORT_PCIE,
	P2P_TRANSPORT_NVLINK,
	P2P_TRANSPORT_XGMI,
};

extern const char *const p2p_transport_names[];

/* The link that the two devices would use, as far as the facts show. */
enum p2p_transport p2p_transport_between(const struct p2p_snapshot *snap,
					 const struct p2p_device *a, const struct p2p_device *b);

/* Whether NVLink or xGMI could join them without the source showing it. */
bool p2p_link_may_be_hidden(const struct p2p_hardware *hw, const struct p2p_snapshot *snap,
			    const struct p2p_device *a, const struct p2p_device *b);

/* Whether the GPU is a module on an NVSwitch board. */
bool p2p_gpu_is_on_nvswitch(const struct p2p_snapshot *snap, const struct p2p_device *gpu);

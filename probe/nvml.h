/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Questions for NVIDIA's management library. Without that library, every answer is "not known". */

#include "model/nvml.h"

/* NULL if there is no library, or it does not know the address. The other functions accept NULL. */
void *nvml_find(const char *address);

bool nvml_uses_mig(void *device);
unsigned nvml_count_users(void *device);
unsigned nvml_count_replays(void *device); /* of PCIe packets, since the driver was loaded */
enum p2p_nvml_status nvml_pair_status(void *device, void *peer);

/* Moves this thread to the GPU's NUMA node, so that host memory is allocated there. */
void nvml_move_near(void *device);

/*
 * A command. It tells `gpu ADDRESS VRAM-BYTES DRIVES-DISPLAY` for each GPU,
 * `in-use ADDRESS` if a process computes on it, and `pair ADDRESS ADDRESS STATUS` for each pair.
 */
void nvml_report(const char **addresses);

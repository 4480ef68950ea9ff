/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* How CUDA and ROCm number the GPUs. */

#include "model/snapshot.h"

/* Whether it is a GPU of NVIDIA or AMD, and nothing shows that its runtime cannot list it. */
bool p2p_gpu_is_in_runtime(const struct p2p_snapshot *snap, const struct p2p_device *dev);

/* The same for a function that is known to be such a GPU. */
bool p2p_function_is_in_runtime(const struct p2p_facts *facts, const struct p2p_function *gpu);

/*
 * ROCm's number for the GPU or its first partition, or CUDA's under CUDA_DEVICE_ORDER=PCI_BUS_ID.
 * -1 if it has none, or the facts do not show it.
 */
int64_t p2p_gpu_number(const struct p2p_snapshot *snap, const struct p2p_device *gpu);

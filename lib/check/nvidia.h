/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "check/inspection.h"

/*
 * Whether the driver grants this GPU P2P over PCIe where the stock driver is reported not to.
 * Such patched drivers map all of VRAM through BAR 1.
 */
bool p2p_gpu_has_patched_driver(const struct p2p_inspection *in, const struct p2p_device *gpu);

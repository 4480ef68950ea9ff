/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/error.h"

/*
 * The machine builder: writes sys, proc and etc below `root`, for --root, from a description.
 *
 *   /proc/cmdline quiet iommu=pt      a file and its content; \n is a newline
 *   default iommu=DMA                 options for every device from here on
 *   bus 0000:40                       devices from here on are on this root bus
 *   root 03.0                         a kind, device.function and options
 *     up 00.0 id=10b5:8747            indented: below the line above. Buses number themselves
 *
 * The kinds, and with them the options, are at the top of sim.c. +name=value writes any file in
 * the device's folder.
 */
int sim_build(const char *root, const char *description, struct p2p_error *err);

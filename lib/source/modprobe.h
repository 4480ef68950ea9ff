/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/root.h"
#include "cmdline/cmdline.h"

/* The `options` lines of modprobe.d, each named as on the kernel command line: vfio_pci.ids */
struct p2p_cmdline p2p_modprobe_options(const struct p2p_root *root, struct p2p_arena *arena);

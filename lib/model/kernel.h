/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/tristate.h"

/*
 * Whether the kernel lacks what came with a release of Linux. It is unknown for NULL, and where a
 * distribution's numbering hides it.
 */
enum p2p_tristate p2p_kernel_predates(const char *kernel, const char *release);

/*
 * Whether the kernel makes a bridge's window the bare sum of those below it, with no room for the
 * gap between two cards. Commit 3958bf16e2fe brought that to 6.18.14, 6.19.4 and 7.0.
 */
bool p2p_kernel_undersizes_windows(const char *kernel);

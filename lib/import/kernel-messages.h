/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "import/format.h"

/* Kernel messages, from dmesg, the journal or a bug report. */
extern const struct p2p_format p2p_format_kernel_messages;

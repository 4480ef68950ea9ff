/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/error.h"
#include "base/text.h"
#include "model/hardware.h"

bool p2p_excerpt_detect_kernel_log(const char *text);

/*
 * Text without lspci output: a kernel log, or what nvidia-smi or rocm-smi print. It changes `text`.
 */
int p2p_excerpt_parse(struct p2p_buffer *text, const struct p2p_hardware *hw,
		      struct p2p_facts *facts, struct p2p_error *err);

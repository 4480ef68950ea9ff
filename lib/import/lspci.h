/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/error.h"
#include "base/text.h"
#include "model/hardware.h"

bool p2p_lspci_detect(const char *text);
bool p2p_lspci_detect_tree(const char *text);

/* lspci's output in any of its forms, alone or within an NVIDIA bug report. It changes `text`. */
int p2p_lspci_parse(struct p2p_buffer *text, const struct p2p_hardware *hw, struct p2p_facts *facts,
		    struct p2p_error *err);

/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/json.h"
#include "pci/hardware.h"

/* A snapshot as JSON, with nothing in it that identifies the machine. NULL if out of memory. */
json_object *p2p_capture_make(const struct p2p_snapshot *snap);

/* Where a capture starts in pasted text, or NULL. */
const char *p2p_capture_find(const char *text);
int p2p_capture_parse(const char *text, const struct p2p_hardware *hw, struct p2p_snapshot *snap,
		      struct p2p_error *err);

/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/json.h"
#include "model/hardware.h"

/*
 * The facts as JSON, with nothing in it that identifies the machine. `names` has an entry for each
 * function. NULL if out of memory.
 */
json_object *p2p_capture_make(const struct p2p_facts *facts, const char *const *names);

bool p2p_capture_detect(const char *text);
int p2p_capture_parse(struct p2p_buffer *file, const struct p2p_hardware *hw,
		      struct p2p_facts *facts, struct p2p_error *err);

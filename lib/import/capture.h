/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/json.h"
#include "import/format.h"

/*
 * The facts as JSON, with nothing in it that identifies the machine. `names` has an entry for each
 * function. NULL if out of memory.
 */
json_object *p2p_capture_make(const struct p2p_facts *facts, const char *const *names);

extern const struct p2p_format p2p_format_capture;

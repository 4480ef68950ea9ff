/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The form of paused-devices.json. It is apart from state.json, so as to outlive its damage. */

#include "base/json.h"
#include "plan/pause.h"

/* NULL if out of memory. */
json_object *p2p_places_to_json(struct p2p_places places);
int p2p_places_parse(struct p2p_arena *arena, const char *text, struct p2p_places *ret,
		     struct p2p_error *err);

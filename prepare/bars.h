/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Changes the apertures below one root port, and goes back to the old sizes if that fails. */

#include "machine.h"
#include "work.h"

/* Fails if the apertures have not grown. The error's text ends with what has become of the cards.
 */
int bars_grow(struct machine *m, const struct p2p_resize *job, struct p2p_error *err);

/*
 * Takes a resize back from any point. Fails if a card still lacks a BAR: no driver then binds to
 * it in this boot.
 */
int bars_roll_back(struct machine *m, const struct work *work, struct p2p_error *err);

/* The endpoint as it now is, or NULL. */
const struct p2p_device *bars_find_endpoint(struct machine *m,
					    const struct p2p_resize_endpoint *endpoint);

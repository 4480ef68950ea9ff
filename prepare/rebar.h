/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/root.h"
#include "model/facts.h"

/*
 * Turns the function's memory decoding off, and sets the size of a BAR that it can resize. The
 * kernel does not notice, so enumerate the function again.
 */
int rebar_set_size(const struct p2p_root *root, const struct p2p_function *fn, unsigned index,
		   uint64_t bytes, struct p2p_error *err);

/* A size as the control register and sysfs take it: log2 of it in MiB. */
static inline unsigned rebar_size_code(uint64_t bytes)
{
	return (unsigned)__builtin_ctzll(bytes / MIB);
}

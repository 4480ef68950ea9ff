/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/error.h"
#include "model/facts.h"

#define NOT_ONE_MACHINE "this cannot be one machine at one time: "

/* Fails if two descriptions of one function cannot be of one machine in one state. */
int p2p_function_check_same(const struct p2p_function *a, const struct p2p_function *b,
			    struct p2p_error *err);

/* Adds to a capture what only text shows. Fails if the two contradict each other. */
int p2p_facts_merge(struct p2p_facts *capture, const struct p2p_facts *text, struct p2p_error *err);

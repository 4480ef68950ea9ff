/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/*
 * Finds and loads GPU libraries. A machine may have several copies of one, and an old copy does not
 * know a new GPU. Two copies do not mix in a process, so each worker tries just one candidate.
 */

#include "reply.h"

struct library {
	const char *soname;
	const char *bare_name; /* as PyTorch's wheels name it; or NULL */
};

/* Candidate 0 is what the dynamic loader finds. */
void library_choose(size_t candidate);

/* These tell the library's path, or conclude that the test is skipped. */
void *library_search(const struct library *library);
void *library_open(const char *name);

/* Skips the test because of this copy of the library, so that p2pctl tries the next. */
#define LIBRARY_IS_UNFIT(...) (tell_fact("unfit yes"), conclude(P2P_RESULT_SKIPPED, __VA_ARGS__))

/* It skips the test if the function is missing. */
void *library_function(void *library, const char *name);

/* Calls a function that a header declares, and that nothing is linked to. */
#define CALL(library, name, ...)                                                                   \
	((__typeof__(&(name)))library_function(library, #name))(__VA_ARGS__)

/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The machine as it now is, and the kernel's means of enumerating it again. */

#include "engine.h"

struct machine {
	uint64_t started;
	struct p2p_engine *engine;
	struct p2p_arena arena;
	struct p2p_facts *facts;
	struct p2p_prepare_inputs now;
};

void machine_done(struct machine *m);

/* Reads the machine anew. No device of an earlier reading may be used again. */
int machine_look(struct machine *m, struct p2p_error *err);

/* Write a line to a file in sysfs, or to one of a function's. */
int machine_write(struct machine *m, const char *path, const char *text, struct p2p_error *err);
int machine_write_function(struct machine *m, const char *address, const char *file,
			   const char *text, struct p2p_error *err);

/* Fails with EBUSY if an endpoint at or below it has a driver. */
int machine_check_driverless(const struct machine *m, const struct p2p_device *dev,
			     struct p2p_error *err);

/* Takes it and all below it from the kernel, but never from a driver. */
int machine_remove(struct machine *m, const struct p2p_device *dev, struct p2p_error *err);

/* Finds what is missing on and below the bus of this address, and then looks. */
int machine_rescan(struct machine *m, const char *address, struct p2p_error *err);

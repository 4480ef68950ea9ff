/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Carries the plans out, and notes each outcome in `run`. What a device refuses is no error. */

#include "machine.h"

int tasks_at_boot(struct machine *m, struct p2p_preparation *run, struct p2p_error *err);

/* Nothing lasts here that could tell of a failed boot, so where BARs are to grow, drivers wait. */
int tasks_in_initramfs(struct machine *m, struct p2p_preparation *run, struct p2p_error *err);

/* Takes back the change that a killed run has left half done, if any. */
int tasks_recover(struct machine *m, struct p2p_preparation *run, struct p2p_error *err);

/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What p2pd-prepare does at each point of a boot. p2pd-prepare(8) describes them. */

#include "machine.h"

int stage_initramfs(struct machine *m, struct p2p_error *err);
int stage_restore(struct machine *m, struct p2p_error *err);
int stage_boot(struct machine *m, struct p2p_error *err);
int stage_recover(struct machine *m, struct p2p_error *err);
int stage_finish(struct machine *m, struct p2p_error *err);

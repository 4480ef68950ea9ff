/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "cli.h"

/*
 * Asks NVIDIA's driver, through p2p-probe, which pairs have P2P and NVLink. The answer goes into
 * `cli->facts`, and root stores it for the daemon. With no answer, the stored one stays.
 * Asking wakes the GPUs, so with `may_wake` false it asks only if all are awake.
 */
void ask_driver(struct cli *cli, bool may_wake);

/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "trial/session.h"

/* Returns `status`, unless it fails to print. */
int print_test_json(const struct p2p_test_run *run, int status);

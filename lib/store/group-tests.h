/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/*
 * The results of tests of several GPUs at once, a file each. All are kept below /var/lib: the
 * settings that a library needs outlast a reboot, as faults do.
 */

#include "model/facts.h"
#include "store/record.h"

/* What a capture carries of a result too. */
extern const struct p2p_field p2p_group_test_fields[];

/* A file that is damaged or of a later version is an error. */
void p2p_group_tests_read(const struct p2p_root *root, struct p2p_facts *facts);

/* Gives it a new `path`, and writes it there. */
int p2p_group_test_save(const struct p2p_root *root, struct p2p_arena *arena,
			struct p2p_group_test *test, struct p2p_error *err);
int p2p_group_test_forget(const struct p2p_root *root, const struct p2p_group_test *test,
			  struct p2p_error *err);
